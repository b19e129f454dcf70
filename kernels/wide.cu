#include "kernels/wide.h"

#include <utility>

#include "kernels/eights.cuh"
#include "kernels/jobs.cuh"

namespace facemill::kernels {
namespace {

using Kind = ops::Activation::Kind;

/// One branch for all eight, in the usual cases.
__device__ Eight activated(const ops::Activation& activation, const Eight& x) {
  if (activation.kind == Kind::none) return x;
  if (activation.kind == Kind::relu) return each([&](int k) { return x[k] < 0 ? 0 : x[k]; });
  if (activation.kind == Kind::gelu)
    return each([&](int k) { return ops::Activation{Kind::gelu}.fused(x[k]); });
  return each([&](int k) { return activation.fused(x[k]); });
}

/// Whether the walk goes through that tensor in whole eights, or stays on one element of it.
bool steps_in_eights(const ops::Walk<2>& walk, int tensor, bool may_stay = false) {
  const auto on_boundary = [&](const ops::Walk<2>::Axis& axis) { return axis.strides[tensor] % eight == 0; };
  const int step = walk.axes[0].strides[tensor];
  return walk.axes[0].side % eight == 0 &&
         (step == 0 ? may_stay
                    : step == 1 && walk.start[tensor] % eight == 0 &&
                          std::all_of(walk.axes.begin() + 1, walk.axes.end(), on_boundary));
}

bool comes_in_eights(const ops::Epilogue& epilogue, int channels) {
  return channels % eight == 0 && epilogue.residual_channels % eight == 0 &&
         all_in_eights(epilogue.bias, epilogue.residual, epilogue.slopes) &&
         (!epilogue.slopes || epilogue.activation.kind == Kind::leaky_relu);
}

__device__ Eight finished(const ops::Epilogue& epilogue, Eight sums, Index sample, Index pixel, int channel) {
  const auto add = [&](const Eight& more) { sums = each([&](int k) { return sums[k] + more[k]; }); };
  if (epilogue.bias) add(load(epilogue.bias, sample, channel));
  if (epilogue.residual && channel < epilogue.residual_channels)
    add(load(epilogue.residual, sample, pixel * epilogue.residual_channels + channel));
  if (!epilogue.slopes) return activated(epilogue.activation, sums);
  const Eight slopes = load(epilogue.slopes, sample, channel);
  return each([&](int k) { return sums[k] < 0 ? sums[k] * slopes[k] : sums[k]; });
}

// Each of these has `fits`, and `run` for the eight elements from `first`.

bool fits(const ops::Unary& job) {
  return job.function == ops::UnaryFunction::identity && job.activation.fuses() &&
         job.elements % eight == 0 && all_in_eights(job.out, job.in);
}
__device__ void run(const ops::Unary& job, Index first, Index sample) {
  store(job.out, sample, first, activated(job.activation, load(job.in, sample, first)));
}

bool fits(const ops::Binary& job) {
  using enum ops::BinaryFunction;
  const auto reads = [&](const Operand& operand, int tensor) {
    return steps_in_eights(job.walk, tensor, true) &&
           (job.walk.axes[0].strides[tensor] == 0 || all_in_eights(operand));
  };
  return (job.function == add || job.function == subtract || job.function == multiply ||
          job.function == divide || job.function == prelu) &&
         all_in_eights(job.out) && reads(job.a, 0) && reads(job.b, 1);
}
__device__ void run(const ops::Binary& job, Index first, Index sample) {
  using Function = ops::BinaryFunction;
  const auto at = job.walk[first];
  const auto read = [&](const Operand& operand, int tensor) {
    if (job.walk.axes[0].strides[tensor] != 0) return load(operand, sample, at[tensor]);
    return each([value = operand.load(sample, at[tensor])](int /*k*/) { return value; });
  };
  const Eight a = read(job.a, 0);
  const Eight b = read(job.b, 1);
  const auto by = [&](Function function) { return each([&](int k) { return apply(function, a[k], b[k]); }); };
  store(job.out, sample, first,
        activated(job.activation, job.function == Function::add        ? by(Function::add)
                                  : job.function == Function::multiply ? by(Function::multiply)
                                  : job.function == Function::subtract ? by(Function::subtract)
                                  : job.function == Function::divide   ? by(Function::divide)
                                                                       : by(Function::prelu)));
}

bool fits(const ops::Convert& job) { return job.elements % eight == 0 && all_in_eights(job.out, job.in); }
__device__ void run(const ops::Convert& job, Index first, Index sample) {
  store(job.out, sample, first, load(job.in, sample, first));
}

bool fits(const ops::StridedCopy& job) {
  return steps_in_eights(job.walk, 0) && steps_in_eights(job.walk, 1) && all_in_eights(job.out, job.in);
}
__device__ void run(const ops::StridedCopy& job, Index first, Index sample) {
  const auto at = job.walk[first];
  store(job.out, sample, at[0], load(job.in, sample, at[1]));
}

/// A copy that fills its output in order from the lines of a matrix: a slice of channels, or a transposition.
struct Gather : ops::StridedCopy {};

bool fits(const Gather& job) {
  const ops::Walk<2>& walk = job.walk;
  const bool in_order = walk.axes[0].strides[0] == 1 &&
                        (walk.rank == 1 || (walk.rank == 2 && walk.axes[1].strides[0] == walk.axes[0].side));
  return in_order && walk.positions % eight == 0 && walk.start[0] % eight == 0 && all_in_eights(job.out) &&
         job.in.type == DataType::f16;
}
__device__ Eight gathered(const ops::StridedCopy& job, Index first, Index sample) {
  const int side = job.walk.axes[0].side;
  const int step = job.walk.axes[0].strides[1];
  const int next_line = job.walk.axes[1].strides[1] - (side - 1) * step;
  const auto at = job.walk[first];
  const __half* from = static_cast<const __half*>(job.in.data) + sample * job.in.sample_stride + at[1];
  unsigned place = static_cast<unsigned>(first) % side;
  return each([&](int /*k*/) {
    const float value = __half2float(__ldg(from));
    place = place + 1 == side ? 0 : place + 1;
    from += place == 0 ? next_line : step;
    return value;
  });
}

__device__ void run(const Gather& job, Index first, Index sample) {
  store(job.out, sample, job.walk.start[0] + first, gathered(job, first, sample));
}

bool fits(const ActivatedCopy& job) { return fits(Gather{job}); }

__device__ void run(const ActivatedCopy& job, Index first, Index sample) {
  store(job.out, sample, job.walk.start[0] + first, activated(job.activation, gathered(job, first, sample)));
}

bool fits(const ops::FinishConv& job) {
  return comes_in_eights(job.epilogue, job.channels) && all_in_eights(job.out);
}
__device__ void run(const ops::FinishConv& job, Index first, Index sample) {
  const unsigned pixel = static_cast<unsigned>(first) / job.channels;
  const int channel = static_cast<int>(first) - pixel * job.channels;
  store(job.out, sample, first, finished(job.epilogue, load(job.out, sample, first), sample, pixel, channel));
}

bool fits(const ops::ConvTranspose& job) {
  return job.shape.groups == 1 && job.shape.in_channels % eight == 0 &&
         comes_in_eights(job.epilogue, job.shape.out_channels) && all_in_eights(job.out, job.in, job.weights);
}
__device__ void run(const ops::ConvTranspose& job, Index first, Index sample) {
  const ops::ConvShape& shape = job.shape;
  const ops::Window& window = shape.window;
  const ops::ImagePosition to = ops::ImagePosition::of(first, window.out, shape.out_channels);
  Eight sums{};
  for (int tap_y = 0; tap_y < window.y.taps; ++tap_y) {
    for (int tap_x = 0; tap_x < window.x.taps; ++tap_x) {
      const ops::ImagePosition from{to.image, window.y.reader(to.y, tap_y), window.x.reader(to.x, tap_x), 0};
      if (!from.inside(window.in)) continue;
      for (int channel = 0; channel < shape.in_channels; channel += eight) {
        const Eight values = load(job.in, sample, from.index(window.in, shape.in_channels) + channel);
        sums = each([&](int k) {
          const Eight weights =
              load(job.weights, sample, shape.weight_index(to.channel + k, tap_y, tap_x) + channel);
          float sum = sums[k];
#pragma unroll
          for (int c = 0; c < eight; ++c) sum += values[c] * weights[c];
          return sum;
        });
      }
    }
  }
  store(job.out, sample, first,
        finished(job.epilogue, sums, sample, static_cast<unsigned>(first) / shape.out_channels, to.channel));
}

bool fits(const ops::Interpolate& job) {
  return job.sampling.kind != ops::Sampling::Kind::cubic && !job.sampling.fill_outside &&
         !job.sampling.antialias && job.channels % eight == 0 && all_in_eights(job.out, job.in);
}
__device__ Eight interpolated(const ops::Interpolate& job, Index first, Index sample) {
  const unsigned pixel = static_cast<unsigned>(first) / job.channels;
  const unsigned row = pixel / job.out_size.width;
  const unsigned image = job.images == 1 ? 0 : row / job.out_size.height;
  const Point at{job.x(pixel - row * job.out_size.width), job.y(row - image * job.out_size.height)};
  const auto read = [&](float x, float y) {
    const int source_row = image * job.in_size.height + job.clamped(y, job.in_size.height);
    const int source = source_row * job.in_size.width + job.clamped(x, job.in_size.width);
    return load(job.in, sample,
                source * job.channels + (static_cast<unsigned>(first) - pixel * job.channels));
  };
  if (job.sampling.kind != ops::Sampling::Kind::linear) return read(job.nearest(at.x), job.nearest(at.y));

  const Point corner{floorf(at.x), floorf(at.y)};
  const Point part = at - corner;
  const auto between = [](const Eight& from, const Eight& to, float share) {
    return each([&](int k) { return from[k] * (1 - share) + to[k] * share; });
  };
  return between(between(read(corner.x, corner.y), read(corner.x + 1, corner.y), part.x),
                 between(read(corner.x, corner.y + 1), read(corner.x + 1, corner.y + 1), part.x), part.y);
}

__device__ void run(const ops::Interpolate& job, Index first, Index sample) {
  store(job.out, sample, first, interpolated(job, first, sample));
}

bool fits(const InterpolatedSum& job) {
  return fits(static_cast<const ops::Interpolate&>(job)) && all_in_eights(job.addend);
}

__device__ void run(const InterpolatedSum& job, Index first, Index sample) {
  const Eight addend = load(job.addend, sample, first);
  const Eight resized = interpolated(job, first, sample);
  store(job.out, sample, first,
        activated(job.activation, each([&](int k) { return resized[k] + addend[k]; })));
}

template <class Job>
struct Wide {
  Job job;

  FM_HOST_DEVICE ops::Extent extent() const { return {job.extent().width / eight, job.samples}; }
  __device__ void operator()(Index i, Index sample) const { run(job, i * eight, sample); }
};

/// Runs those that fit as a `Form`.
template <class Form, class Job>
std::vector<Job> launch_as(cuda::Staging& staging, std::span<const Job> jobs) {
  std::vector<Wide<Form>> wide;
  std::vector<Job> others;
  for (const Job& job : jobs) fits(Form{job}) ? wide.push_back({Form{job}}) : others.push_back(job);
  launch_jobs<Launch::together, Wide<Form>>(staging, ops::JobSpan(std::span(std::as_const(wide))));
  return others;
}

}  // namespace

template <ops::Job Job>
std::vector<Job> launch_wide(cuda::Staging& staging, std::span<const Job> jobs) {
  const std::vector<Job> others = launch_as<Job>(staging, jobs);
  if constexpr (std::is_same_v<Job, ops::StridedCopy>)
    return launch_as<Gather>(staging, std::span(others));
  else
    return others;
}

template std::vector<ops::Convert> launch_wide(cuda::Staging&, std::span<const ops::Convert>);
template std::vector<ActivatedCopy> launch_wide(cuda::Staging&, std::span<const ActivatedCopy>);
template std::vector<InterpolatedSum> launch_wide(cuda::Staging&, std::span<const InterpolatedSum>);
template std::vector<ops::Unary> launch_wide(cuda::Staging&, std::span<const ops::Unary>);
template std::vector<ops::Binary> launch_wide(cuda::Staging&, std::span<const ops::Binary>);
template std::vector<ops::StridedCopy> launch_wide(cuda::Staging&, std::span<const ops::StridedCopy>);
template std::vector<ops::Interpolate> launch_wide(cuda::Staging&, std::span<const ops::Interpolate>);
template std::vector<ops::FinishConv> launch_wide(cuda::Staging&, std::span<const ops::FinishConv>);
template std::vector<ops::ConvTranspose> launch_wide(cuda::Staging&, std::span<const ops::ConvTranspose>);

}  // namespace facemill::kernels
