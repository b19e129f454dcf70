#include "engine/gpu/layer_kernels.h"

#include "cuda/device.h"
#include "engine/graph/shapes.h"

namespace facemill::gpu {
namespace {

kernels::ImageRun image_run(const Wiring& wiring, const SampleGroup& group) {
  const auto halves = [&](net::ValueId value) {
    return cuda::DevicePtr(group.operand(value).data).as<kernels::Half>();
  };
  const auto channels = [&](net::ValueId value) {
    return value == net::no_value ? 0 : static_cast<int>(group.shapes->of[value].back());
  };
  ops::Window window = wiring.window.over(group.shapes->of[wiring.in]);
  const Shape& out = group.shapes->of[wiring.out];
  Size out_size{static_cast<int>(out[2]), static_cast<int>(out[1])};
  // Tokens are a picture of one row, and the kernel works on strips four pixels high.
  if (window.x == ops::Slide{} && window.y == ops::Slide{} && window.in == out_size && out_size.height == 1 &&
      out_size.width % 4 == 0)
    window.in = out_size = {out_size.width / 4, 4};
  return {.out = halves(wiring.out),
          .in = halves(wiring.in),
          .residual = halves(wiring.residual),
          .images = static_cast<int>(group.samples) * window.images,
          .in_channels = channels(wiring.in),
          .residual_channels = channels(wiring.residual),
          .in_size = window.in,
          .out_size = out_size,
          .pad_x = window.x.pad_before,
          .pad_y = window.y.pad_before};
}

class LayerKernel final : public Kernel {
 public:
  LayerKernel(Backend& backend, cuda::Context& context, const Wiring& wiring, PackedWeights weights,
              LaunchLayer launch)
      : backend_(backend),
        context_(context),
        wiring_(wiring),
        weights_(std::move(weights)),
        launch_(std::move(launch)) {}

  void run(std::span<const SampleGroup> groups) override {
    runs_.clear();
    activations_.clear();
    for (const SampleGroup& group : groups) {
      runs_.push_back(image_run(wiring_, group));
      if (wiring_.activation.kind == ops::Activation::Kind::none) continue;
      const Shape& out = group.shapes->of[wiring_.out];
      activations_.push_back({group.operand(wiring_.out),
                              1,
                              static_cast<int>(out.elements()),
                              {.activation = wiring_.activation},
                              group.samples});
    }
    cuda::select_device(context_.options().device);
    launch_(context_.staging(), runs_);
    backend_.run(activations_);
  }

 private:
  Backend& backend_;
  cuda::Context& context_;
  Wiring wiring_;
  PackedWeights weights_;
  LaunchLayer launch_;
  std::vector<kernels::ImageRun> runs_;
  std::vector<ops::FinishConv> activations_;
};

class StemKernel final : public Kernel {
 public:
  StemKernel(Backend& backend, cuda::Context& context, const Wiring& wiring, PackedWeights weights,
             const kernels::Stem& layers, bool alone_reads_input)
      : backend_(backend),
        context_(context),
        wiring_(wiring),
        weights_(std::move(weights)),
        layers_(layers),
        alone_reads_input_(alone_reads_input) {}

  void run(std::span<const SampleGroup> groups) override {
    std::vector<kernels::StemRun> runs;
    for (const SampleGroup& group : groups) runs.push_back(stem_run(group));
    launch(runs);
  }

  bool run_on_pictures(std::span<const SampleGroup> groups, const std::vector<ops::Warp>& warps) override {
    if (!alone_reads_input_) return false;
    std::vector<kernels::StemRun> runs;
    std::vector<ops::Warp> resampled;
    auto warp = warps.begin();
    for (const SampleGroup& group : groups) {
      kernels::StemRun one = stem_run(group);
      one.run.images = 1;
      for (Index sample = 0; sample < group.samples; ++sample, ++warp) {
        one.warp = kernels::stem_can_read(*warp, warps.front()) ? &*warp : nullptr;
        if (one.warp == nullptr) resampled.push_back(*warp);
        if (sample > 0 && one.warp == nullptr && runs.back().warp == nullptr) {
          ++runs.back().run.images;
        } else {
          runs.push_back(one);
        }
        one.run.in = one.run.in + group.operand(wiring_.in).sample_stride;
        one.run.out = one.run.out + group.operand(wiring_.out).sample_stride;
      }
    }
    backend_.run(resampled);
    launch(runs);
    return true;
  }

 private:
  kernels::StemRun stem_run(const SampleGroup& group) const {
    return {image_run(wiring_, group), wiring_.window.over(group.shapes->of[wiring_.in]).out};
  }

  void launch(std::span<const kernels::StemRun> runs) {
    cuda::select_device(context_.options().device);
    kernels::launch_stem(context_.staging(), runs, layers_);
  }

  Backend& backend_;
  cuda::Context& context_;
  Wiring wiring_;
  PackedWeights weights_;
  kernels::Stem layers_;
  bool alone_reads_input_;
};

}  // namespace

std::unique_ptr<Kernel> layer_kernel(Backend& backend, cuda::Context& context, const Wiring& wiring,
                                     PackedWeights weights, LaunchLayer launch) {
  return std::make_unique<LayerKernel>(backend, context, wiring, std::move(weights), std::move(launch));
}

std::unique_ptr<Kernel> stem_kernel(Backend& backend, cuda::Context& context, const Wiring& wiring,
                                    PackedWeights weights, const kernels::Stem& layers,
                                    bool alone_reads_input) {
  return std::make_unique<StemKernel>(backend, context, wiring, std::move(weights), layers,
                                      alone_reads_input);
}

}  // namespace facemill::gpu
