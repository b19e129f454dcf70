#include "engine/gpu/library_jobs.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/gpu/thin_gradients.h"
#include "ops/convert.h"

namespace facemill::gpu {
namespace {

using cuda::DevicePtr;
using Pass = cuda::Convolution::Pass;

/// cuDNN picks other kernels for tensors that start elsewhere.
constexpr std::size_t tensor_alignment = 16;

template <class Job, class TryJob>
std::vector<Job> those_left_by(std::span<const Job> jobs, TryJob try_job) {
  std::vector<Job> rest;
  for (const Job& job : jobs) {
    if (!try_job(job)) rest.push_back(job);
  }
  return rest;
}

DevicePtr<void> sample_of(const Operand& operand, Index sample) {
  return DevicePtr(static_cast<std::byte*>(operand.data)) +
         sample * operand.sample_stride * size_of(operand.type);
}

bool cudnn_takes(const ops::ConvShape& shape) {
  const Index largest =
      std::max(shape.in_pixels() * shape.in_channels, shape.out_pixels() * shape.out_channels);
  return cuda::pads_evenly(shape.window) && shape.out_pixels() > 0 && largest < Index{1} << 31U;
}

/// Planning costs milliseconds for each new size, which the thin layers of a detector would never repay.
/// Several images in one sample are a training batch, whose size stays the same.
bool repays_planning(const ops::ConvShape& shape) {
  constexpr int wide = 128;
  return shape.window.images > 1 ||
         (shape.window.x.taps * shape.window.y.taps > 1 && shape.group_inputs() >= 8) ||
         shape.group_inputs() * shape.group_outputs() >= wide * wide;
}

/// cuDNN orders its sums by the size of the batch. So that a sample's bits do not depend on its company, each
/// call has a number of samples that follows from the shape alone, and the last is filled up.
Index samples_per_call(const ops::ConvShape& shape) {
  constexpr Index pixels_to_fill_a_gpu = 1 << 16;
  constexpr Index most = 32;
  return shape.window.images > 1 ? 1 : std::clamp<Index>(pixels_to_fill_a_gpu / shape.out_pixels(), 1, most);
}

/// Writes a job's sums, without the epilogue.
bool sum_with_cudnn(Backend& backend, cuda::Cudnn& cudnn, const ops::Conv& job, DevicePtr<void> weights) {
  const Index per_call = samples_per_call(job.shape);
  cuda::Convolution convolution{.shape = job.shape, .type = job.in.type};
  convolution.shape.window.images *= static_cast<int>(per_call);
  const Index in_bytes = job.shape.in_pixels() * job.shape.in_channels * size_of(job.in.type);
  const Index out_bytes = job.shape.out_pixels() * job.shape.out_channels * size_of(job.out.type);
  for (Index first = 0; first < job.samples; first += per_call) {
    const Index samples = std::min(per_call, job.samples - first);
    const DevicePtr in = sample_of(job.in, first);
    const DevicePtr out = sample_of(job.out, first);
    if (samples == per_call && in.aligned_to(tensor_alignment) && out.aligned_to(tensor_alignment)) {
      if (!cudnn.run(convolution, {in, weights, out})) return false;
      continue;
    }
    const Buffer whole_in = backend.allocate(per_call * in_bytes);
    const Buffer whole_out = backend.allocate(per_call * out_bytes);
    const auto first_bytes = [](void* data, Index count) {
      return Span(static_cast<std::uint8_t*>(data), count);
    };
    backend.zero(Span<std::uint8_t>(whole_in, per_call * in_bytes));
    backend.copy(Span<std::uint8_t>(whole_in, samples * in_bytes), first_bytes(in.get(), samples * in_bytes));
    if (!cudnn.run(convolution, {DevicePtr(whole_in.get()), weights, DevicePtr(whole_out.get())}))
      return false;
    backend.copy(first_bytes(out.get(), samples * out_bytes),
                 first_bytes(whole_out.get(), samples * out_bytes));
  }
  return true;
}

bool has_plain_operands(const ops::Conv& job) {
  const ops::ConvShape& shape = job.shape;
  const bool back_to_back = job.in.sample_stride == shape.in_pixels() * shape.in_channels &&
                            job.out.sample_stride == shape.out_pixels() * shape.out_channels &&
                            job.weights.sample_stride == 0;
  // The sums are written before the epilogue reads its residual.
  return job.in.type == job.out.type && (job.samples == 1 || back_to_back) &&
         job.epilogue.residual.data != job.out.data;
}

/// A kernel is chosen for so many samples, whatever the batch.
constexpr int usual_samples = 16;

int usual_size(Index of_one_sample) {
  return static_cast<int>(std::min<std::size_t>(
      std::bit_ceil(static_cast<std::size_t>(of_one_sample)) * usual_samples, 1U << 20U));
}

/// Writes a 1x1 layer's sums with as much of the epilogue as cuBLAS can do, and leaves the rest in `job`.
bool sum_with_cublas(cuda::Context& context, ops::Conv& job) {
  using Kind = ops::Activation::Kind;
  using Fused = cuda::MatrixProducts::Activation;
  const ops::ConvShape& shape = job.shape;
  const Index rows = shape.out_pixels() * job.samples;
  const auto is_alike = [&](const Operand& operand) { return !operand || operand.type == job.in.type; };
  ops::Epilogue rest = job.epilogue;
  if (shape.window.x != ops::Slide{} || shape.window.y != ops::Slide{} ||
      shape.window.in != shape.window.out || shape.groups != 1 ||
      !is_wide(shape.in_channels, shape.out_channels) || rows == 0 || rows >= Index{1} << 31U ||
      !is_alike(job.weights) || !is_alike(rest.bias) || rest.bias.sample_stride != 0 ||
      context.cublas() == nullptr)
    return false;
  cuda::MatrixProducts product{.out = DevicePtr(job.out.data),
                               .left = DevicePtr(job.in.data),
                               .right = DevicePtr(job.weights.data),
                               .type = job.in.type,
                               .rows = static_cast<int>(rows),
                               .columns = shape.out_channels,
                               .depth = shape.in_channels,
                               .right_is_transposed = true,
                               .bias = DevicePtr(std::exchange(rest.bias, {}).data),
                               .usual_rows = usual_size(shape.out_pixels())};
  if (is_alike(rest.residual) && rest.residual_channels == shape.out_channels &&
      rest.residual.sample_stride == job.out.sample_stride)
    product.addend = DevicePtr(std::exchange(rest.residual, {}).data);
  const Kind kind = rest.activation.kind;
  if (!rest.residual && (kind == Kind::relu || (kind == Kind::gelu && job.in.type == DataType::f16))) {
    product.activation = kind == Kind::relu ? Fused::relu : Fused::gelu;
    rest.activation = {};
  }
  if (!context.cublas()->multiply(product)) return false;
  job.epilogue = rest;
  return true;
}

bool try_cudnn(Backend& backend, cuda::Context& context, const ops::Conv& job) {
  const ops::ConvShape& shape = job.shape;
  if (!cudnn_takes(shape) || !repays_planning(shape) || context.cudnn() == nullptr) return false;
  if (job.weights.type == job.in.type)
    return sum_with_cudnn(backend, *context.cudnn(), job, DevicePtr(job.weights.data));
  const Buffer converted = backend.allocate(shape.weight_count() * size_of(job.in.type));
  backend.run(ops::Convert{
      .out = {converted.get(), job.in.type}, .in = job.weights, .elements = shape.weight_count()});
  return sum_with_cudnn(backend, *context.cudnn(), job, DevicePtr(converted.get()));
}

bool try_gradient(cuda::Context& context, Pass pass, const ops::ConvShape& shape, const Operand& in,
                  const Operand& weights, const Operand& out, bool add) {
  return in.type == out.type && weights.type == out.type && cudnn_takes(shape) &&
         context.cudnn() != nullptr &&
         context.cudnn()->run({pass, shape, out.type},
                              {DevicePtr(in.data), DevicePtr(weights.data), DevicePtr(out.data), add});
}

/// One sample's products, if they are plain ones of some size, with nothing broadcast.
std::optional<cuda::MatrixProducts> as_products(const ops::MatrixProduct& job) {
  constexpr Index fewest_multiplications = 1 << 16;
  using Offsets = ops::Walk<2>::Offsets;
  const auto& axes = job.walk.axes;
  const int rows = axes[1].side;
  const bool plain = job.walk.rank >= 2 && axes[0].side == job.columns && axes[0].strides == Offsets{0, 1} &&
                     axes[1].strides == Offsets{job.depth, 0} && job.a.type == job.out.type &&
                     job.b.type == job.out.type;
  if (!plain || Index{job.walk.positions} * job.depth < fewest_multiplications) return {};
  const bool stacked =
      job.walk.rank == 3 && axes[2].strides == Offsets{rows * job.depth, job.depth * job.columns};
  if (job.walk.rank != 2 && !stacked) return {};
  return cuda::MatrixProducts{.type = job.out.type,
                              .rows = rows,
                              .columns = job.columns,
                              .depth = job.depth,
                              .count = stacked ? axes[2].side : 1};
}

}  // namespace

bool is_wide(int inputs, int outputs) {
  return inputs % 8 == 0 && outputs % 8 == 0 && Index{inputs} * outputs > Index{128} * 128;
}

std::vector<ops::Conv> convolve(Backend& backend, cuda::Context& context, std::span<const ops::Conv> jobs) {
  std::vector<ops::FinishConv> epilogues;
  std::vector<ops::Conv> rest = those_left_by(jobs, [&](ops::Conv job) {
    const ops::ConvShape& shape = job.shape;
    if (!has_plain_operands(job) || !(sum_with_cublas(context, job) || try_cudnn(backend, context, job)))
      return false;
    const ops::Epilogue& epilogue = job.epilogue;
    if (epilogue.bias || epilogue.residual || epilogue.activation.kind != ops::Activation::Kind::none) {
      epilogues.push_back({job.out, shape.out_pixels(), shape.out_channels, epilogue, job.samples});
    }
    return true;
  });
  backend.run(epilogues);
  return rest;
}

std::vector<ops::ConvInputGradient> find_input_gradients(Backend& /*backend*/, cuda::Context& context,
                                                         std::span<const ops::ConvInputGradient> jobs) {
  return those_left_by(jobs, [&](const ops::ConvInputGradient& job) {
    return try_gradient(context, Pass::input_gradient, job.shape, job.in_gradient, job.weights,
                        job.out_gradient, job.add);
  });
}

std::vector<ops::ConvWeightGradient> find_weight_gradients(Backend& backend, cuda::Context& context,
                                                           std::span<const ops::ConvWeightGradient> jobs) {
  return those_left_by(jobs, [&](const ops::ConvWeightGradient& job) {
    return try_thin_weight_gradient(backend, job) ||
           try_gradient(context, Pass::weight_gradient, job.shape, job.in, job.weight_gradient,
                        job.out_gradient, false);
  });
}

std::vector<ops::MatrixProduct> multiply_matrices(Backend& /*backend*/, cuda::Context& context,
                                                  std::span<const ops::MatrixProduct> jobs) {
  return those_left_by(jobs, [&](const ops::MatrixProduct& job) {
    std::optional<cuda::MatrixProducts> products = as_products(job);
    if (!products || context.cublas() == nullptr) return false;
    const Index count = products->count;
    if (job.a.sample_stride != count * products->rows * job.depth ||
        job.b.sample_stride != count * job.depth * job.columns || job.out.sample_stride != job.walk.positions)
      return false;
    products->usual_count = usual_size(count);
    // A grid has at most 65,535 layers.
    const Index together = std::max<Index>(1, 65535 / count);
    for (Index first = 0; first < job.samples; first += together) {
      products->out = sample_of(job.out, first);
      products->left = sample_of(job.a, first);
      products->right = sample_of(job.b, first);
      products->count = static_cast<int>(count * std::min(together, job.samples - first));
      if (!context.cublas()->multiply(*products)) return false;
    }
    return true;
  });
}

}  // namespace facemill::gpu
