#include <algorithm>
#include <bit>
#include <limits>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "core/bytes.h"
#include "core/system/file_system.h"
#include "cuda/context.h"
#include "cuda/convolution.h"
#include "cuda/cudnn_api.h"
#include "cuda/device.h"
#include "cuda/recording.h"
#include "cuda/tuning_cache.h"

namespace facemill::cuda {
namespace {

using Pass = Convolution::Pass;

const CudnnApi& cudnn() { return loaded<CudnnApi>(); }

/// Repeatable algorithms for NHWC, the usual winner first.
std::vector<int> algorithms_for(Pass pass) {
  if (pass == Pass::input_gradient) return {CUDNN_CONVOLUTION_BWD_DATA_ALGO_1};
  if (pass == Pass::weight_gradient) return {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1};
  return {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM};
}

/// One convolution as cuDNN describes it.
class Descriptors {
 public:
  Descriptors(cudnnHandle_t handle, const Convolution& convolution, bool allow_tf32)
      : handle_(handle), pass_(convolution.pass) {
    const ops::ConvShape& shape = convolution.shape;
    const ops::Window& window = shape.window;
    const bool halves = convolution.type == DataType::f16;
    const cudnnDataType_t type = halves ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
    const auto describe = [&](cudnnTensorDescriptor_t tensor, Size size, int channels) {
      check(cudnn().cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NHWC, type, window.images, channels,
                                               size.height, size.width),
            "describe a tensor");
    };
    describe(in_.get(), window.in, shape.in_channels);
    describe(out_.get(), window.out, shape.out_channels);
    check(cudnn().cudnnSetFilter4dDescriptor(weights_.get(), type, CUDNN_TENSOR_NHWC, shape.out_channels,
                                             shape.group_inputs(), window.y.taps, window.x.taps),
          "describe weights");
    check(cudnn().cudnnSetConvolution2dDescriptor(
              window_.get(), window.y.pad_before, window.x.pad_before, window.y.stride, window.x.stride,
              window.y.dilation, window.x.dilation, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
          "describe a convolution");
    check(cudnn().cudnnSetConvolutionGroupCount(window_.get(), shape.groups),
          "describe a convolution's groups");
    check(cudnn().cudnnSetConvolutionMathType(window_.get(),
                                              halves || allow_tf32 ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH),
          "choose its arithmetic");
  }

  /// Nothing if the algorithm cannot do this convolution.
  std::optional<std::size_t> workspace_bytes(int algorithm) const {
    std::size_t bytes = 0;
    const cudnnStatus_t status =
        pass_ == Pass::forward ? cudnn().cudnnGetConvolutionForwardWorkspaceSize(
                                     handle_, in_.get(), weights_.get(), window_.get(), out_.get(),
                                     cudnnConvolutionFwdAlgo_t(algorithm), &bytes)
        : pass_ == Pass::input_gradient ? cudnn().cudnnGetConvolutionBackwardDataWorkspaceSize(
                                              handle_, weights_.get(), out_.get(), window_.get(), in_.get(),
                                              cudnnConvolutionBwdDataAlgo_t(algorithm), &bytes)
                                        : cudnn().cudnnGetConvolutionBackwardFilterWorkspaceSize(
                                              handle_, in_.get(), out_.get(), window_.get(), weights_.get(),
                                              cudnnConvolutionBwdFilterAlgo_t(algorithm), &bytes);
    return status == CUDNN_STATUS_SUCCESS ? std::optional(bytes) : std::nullopt;
  }

  void run(int algorithm, const ConvolutionTensors& tensors, DevicePtr<void> workspace,
           std::size_t bytes) const {
    const float one = 1;
    const float kept = tensors.add ? 1 : 0;
    void* const in = tensors.in.get();
    void* const weights = tensors.weights.get();
    void* const out = tensors.out.get();
    if (pass_ == Pass::forward) {
      check(cudnn().cudnnConvolutionForward(handle_, &one, in_.get(), in, weights_.get(), weights,
                                            window_.get(), cudnnConvolutionFwdAlgo_t(algorithm),
                                            workspace.get(), bytes, &kept, out_.get(), out),
            "convolve");
    } else if (pass_ == Pass::input_gradient) {
      check(cudnn().cudnnConvolutionBackwardData(handle_, &one, weights_.get(), weights, out_.get(), out,
                                                 window_.get(), cudnnConvolutionBwdDataAlgo_t(algorithm),
                                                 workspace.get(), bytes, &kept, in_.get(), in),
            "find a convolution's input gradient");
    } else {
      check(cudnn().cudnnConvolutionBackwardFilter(handle_, &one, in_.get(), in, out_.get(), out,
                                                   window_.get(), cudnnConvolutionBwdFilterAlgo_t(algorithm),
                                                   workspace.get(), bytes, &kept, weights_.get(), weights),
            "find a convolution's weight gradient");
    }
  }

 private:
  static CudnnObject<cudnnTensorStruct> make_tensor() {
    return make_cudnn_object(cudnn().cudnnCreateTensorDescriptor, cudnn().cudnnDestroyTensorDescriptor);
  }

  cudnnHandle_t handle_;
  Pass pass_;
  CudnnObject<cudnnTensorStruct> in_ = make_tensor();
  CudnnObject<cudnnTensorStruct> out_ = make_tensor();
  CudnnObject<cudnnFilterStruct> weights_ =
      make_cudnn_object(cudnn().cudnnCreateFilterDescriptor, cudnn().cudnnDestroyFilterDescriptor);
  CudnnObject<cudnnConvolutionStruct> window_ =
      make_cudnn_object(cudnn().cudnnCreateConvolutionDescriptor, cudnn().cudnnDestroyConvolutionDescriptor);
};

class LoadedCudnn final : public Cudnn {
 public:
  explicit LoadedCudnn(Context& context)
      : context_(context), gpu_name_(describe_device(current_device()).name) {
    check(cudnn().cudnnSetStream(handle_.get(), context.stream().get()), "take a stream");
    std::replace(gpu_name_.begin(), gpu_name_.end(), ' ', '_');
  }

  bool run(const Convolution& convolution, const ConvolutionTensors& tensors) override {
    Plan& plan = plan_for(convolution, tensors);
    if (!plan.candidate) return false;
    if (const Recording* recording = recording_for(plan, *plan.candidate, tensors)) {
      recording->play(context_.stream());
    } else {
      run_candidate(plan.descriptors, *plan.candidate, tensors);
    }
    return true;
  }

 private:
  struct Candidate {
    int algorithm = 0;
    std::size_t workspace_bytes = 0;
  };

  struct Call {
    ConvolutionTensors tensors;
    DevicePtr<void> workspace;
    std::optional<Recording> recording;
  };

  struct Plan {
    Convolution convolution;
    Descriptors descriptors;
    std::optional<Candidate> candidate;
    bool has_run = false;
    std::vector<Call> calls;
  };

  static constexpr std::size_t most_plans = 512;
  static constexpr std::size_t most_calls = 64;  ///< For each plan.

  void run_candidate(const Descriptors& descriptors, const Candidate& candidate,
                     const ConvolutionTensors& tensors) {
    descriptors.run(candidate.algorithm, tensors, context_.workspace(candidate.workspace_bytes),
                    candidate.workspace_bytes);
  }

  /// cuDNN chooses its kernels anew in every call, which takes the host longer than they take the GPU.
  /// A plan's first call loads them, and is not recorded.
  const Recording* recording_for(Plan& plan, const Candidate& candidate, const ConvolutionTensors& tensors) {
    if (!context_.options().records || !std::exchange(plan.has_run, true)) return nullptr;
    const DevicePtr<void> workspace = context_.workspace(candidate.workspace_bytes);
    auto call = std::find_if(plan.calls.begin(), plan.calls.end(), [&](const Call& known) {
      return known.tensors == tensors && known.workspace == workspace;
    });
    if (call == plan.calls.end()) {
      if (plan.calls.size() == most_calls) return nullptr;
      const auto queue = [&] { run_candidate(plan.descriptors, candidate, tensors); };
      call = plan.calls.insert(call, {tensors, workspace, Recording::of(context_.stream(), queue)});
    }
    const std::optional<Recording>& recording = call->recording;
    return recording ? &*recording : nullptr;
  }

  Plan& plan_for(const Convolution& convolution, const ConvolutionTensors& tensors) {
    const auto known = std::find_if(plans_.begin(), plans_.end(),
                                    [&](const Plan& plan) { return plan.convolution == convolution; });
    if (known != plans_.end()) return *known;
    Descriptors descriptors(handle_.get(), convolution, context_.options().allow_tf32);
    const std::optional<Candidate> candidate = choose(convolution, descriptors, tensors);
    if (plans_.size() == most_plans) plans_.pop_front();
    return plans_.emplace_back(Plan{convolution, std::move(descriptors), candidate});
  }

  std::optional<Candidate> choose(const Convolution& convolution, const Descriptors& descriptors,
                                  const ConvolutionTensors& tensors) {
    std::vector<Candidate> candidates;
    for (const int algorithm : algorithms_for(convolution.pass)) {
      if (const auto bytes = descriptors.workspace_bytes(algorithm))
        candidates.push_back({algorithm, *bytes});
    }
    if (candidates.empty()) return {};
    // Timing writes the result many times over, which is harmless unless the pass adds to it.
    if (candidates.size() == 1 || !context_.options().autotune || tensors.add) return candidates.front();
    static TuningCache cache(cache_folder() + "/cudnn-algorithms-v1.txt");
    const int algorithm =
        cache.choice(problem_name(convolution), [&] { return fastest(descriptors, candidates, tensors); });
    for (const Candidate& candidate : candidates) {
      if (candidate.algorithm == algorithm) return candidate;
    }
    return candidates.front();
  }

  int fastest(const Descriptors& descriptors, const std::vector<Candidate>& candidates,
              const ConvolutionTensors& tensors) {
    constexpr int timed_runs = 3;
    Event start(Event::Timing::on);
    Event stop(Event::Timing::on);
    std::pair<float, int> best{std::numeric_limits<float>::infinity(), 0};
    for (const Candidate& candidate : candidates) {
      run_candidate(descriptors, candidate, tensors);  // The first run loads the kernel.
      start.record(context_.stream());
      for (int run = 0; run < timed_runs; ++run) run_candidate(descriptors, candidate, tensors);
      stop.record(context_.stream());
      best = std::min(best, {stop.milliseconds_since(start), candidate.algorithm});
    }
    return best.second;
  }

  /// Sizes count only by their power of two, so that a folder of mixed photos is not tuned for each.
  std::string problem_name(const Convolution& convolution) const {
    const ops::ConvShape& shape = convolution.shape;
    const ops::Window& window = shape.window;
    const char* arithmetic = convolution.type == DataType::f16 ? "fp16"
                             : context_.options().allow_tf32   ? "tf32"
                                                               : "fp32";
    return fmt::format("{}/{}/{}/pass{}/{}to{}in{}/{}x{}s{}d{}/{}px", gpu_name_, cudnn().cudnnGetVersion(),
                       arithmetic, static_cast<int>(convolution.pass), shape.in_channels, shape.out_channels,
                       shape.groups, window.x.taps, window.y.taps, window.x.stride, window.x.dilation,
                       std::bit_ceil(static_cast<std::size_t>(shape.out_pixels())));
  }

  Context& context_;
  std::string gpu_name_;
  CudnnObject<cudnnContext> handle_ = make_cudnn_object(cudnn().cudnnCreate, cudnn().cudnnDestroy);
  std::list<Plan> plans_;
};

}  // namespace

bool cudnn_is_installed() { return can_load<CudnnApi>(); }

std::unique_ptr<Cudnn> open_cudnn(Context& context) { return std::make_unique<LoadedCudnn>(context); }

}  // namespace facemill::cuda
