#include "kernels/lines.h"

#include <bit>
#include <utility>

#include "kernels/eights.cuh"
#include "kernels/jobs.cuh"

namespace facemill::kernels {
namespace {

constexpr int line_threads = 128;

/// The lanes of a warp that share a row. Their number follows from the row's length alone.
template <int Width>
struct Row {
  Index sample;
  Index first;
  int length;
  int lanes;
  bool exists;  ///< Lanes past the last row repeat it, since they must still take part in the shuffles.

  __device__ Row(const ops::Lines& lines, Index samples, int lanes_each)
      : length(lines.length), lanes(lanes_each) {
    const Index number = Index{blockIdx.x} * (line_threads / lanes) + threadIdx.x / lanes;
    const Index rows = lines.outer * samples;
    const Index row = min(number, rows - 1);
    exists = number < rows;
    sample = row / lines.outer;
    first = (row - sample * lines.outer) * length;
  }

  /// Folds each element into `result` with `step`, and then the lanes' results with `join`.
  template <class Step, class Join>
  __device__ float fold(const Operand& in, float result, Step step, Join join) const {
    for (int i = threadIdx.x % lanes * Width; i < length; i += lanes * Width) {
      const Floats<Width> x = load<Width>(in, sample, first + i);
#pragma unroll
      for (int k = 0; k < Width; ++k) result = step(result, x[k]);
    }
    for (int distance = lanes / 2; distance > 0; distance /= 2)
      result = join(result, __shfl_xor_sync(~0U, result, distance));
    return result;
  }

  template <class Term>
  __device__ float sum(const Operand& in, Term term) const {
    return fold(
        in, 0, [&](float total, float x) { return total + term(x); }, [](float a, float b) { return a + b; });
  }

  /// Stores `result(elements, their offset in the sample)`.
  template <class Result>
  __device__ void map(const Operand& out, const Operand& in, Result result) const {
    for (int i = threadIdx.x % lanes * Width; exists && i < length; i += lanes * Width)
      store(out, sample, first + i,
            result(load<Width>(in, sample, first + i), static_cast<unsigned>(first + i)));
  }
};

template <int Width>
__device__ Floats<Width> weighted(const ops::Standardize& job, Floats<Width> x, Index sample,
                                  unsigned offset) {
  const unsigned place = offset % job.period;
  if (job.scale)
    x = each<Width>([&, scale = load<Width>(job.scale, sample, place)](int k) { return x[k] * scale[k]; });
  if (job.shift)
    x = each<Width>([&, shift = load<Width>(job.shift, sample, place)](int k) { return x[k] + shift[k]; });
  return x;
}

template <int Width>
__device__ void run_on_row(const ops::Standardize& job, const Row<Width>& row) {
  const auto length = static_cast<float>(row.length);
  const float mean = row.sum(job.in, [](float x) { return x; }) / length;
  const float factor =
      rsqrtf(row.sum(job.in, [&](float x) { return (x - mean) * (x - mean); }) / length + job.epsilon);
  row.map(job.out, job.in, [&](const Floats<Width>& x, unsigned offset) {
    return weighted(job, each<Width>([&](int k) { return (x[k] - mean) * factor; }), row.sample, offset);
  });
}

template <int Width>
__device__ void run_on_row(const ops::Softmax& job, const Row<Width>& row) {
  const auto larger = [](float a, float b) { return fmaxf(a, b); };
  const float largest = row.fold(job.in, -INFINITY, larger, larger);
  const float sum = row.sum(job.in, [&](float x) { return expf(x - largest); });
  const float divisor = job.logarithm ? logf(sum) : 1 / sum;
  row.map(job.out, job.in, [&](const Floats<Width>& x, unsigned /*offset*/) {
    return each<Width>(
        [&](int k) { return job.logarithm ? x[k] - largest - divisor : expf(x[k] - largest) * divisor; });
  });
}

template <int Width, class Job>
__global__ void __launch_bounds__(line_threads) row_kernel(const __grid_constant__ Job job, int lanes) {
  run_on_row(job, Row<Width>(job.lines, job.samples, lanes));
}

template <class Job>
void launch_rows(cuda::Staging& staging, const Job& job, bool in_eights) {
  // A lane has about two loads in flight.
  const auto loads = static_cast<unsigned>(ceil_div(job.lines.length, in_eights ? 2 * eight : 2));
  const int lanes = std::min<int>(std::bit_ceil(loads), warp_lanes);
  const auto blocks = static_cast<unsigned>(ceil_div(job.lines.outer * job.samples, line_threads / lanes));
  (in_eights ? row_kernel<eight, Job>
             : row_kernel<1, Job>)<<<blocks, line_threads, 0, staging.stream().get()>>>(job, lanes);
  cuda::check_launch("rows");
}

/// The lines of an instance norm run down an image's channels. They take three passes, which meet in
/// `moments`: for each sample and `outer`, a pair of rows for each part and one more for the whole.
struct Columns {
  ops::Standardize job;
  float* moments;
  int parts;

  FM_HOST_DEVICE Index floats() const { return job.samples * job.lines.count() * 2 * (parts + 1); }
  __device__ Operand pair(Index sample, int outer, int part) const {
    return {moments + ((sample * job.lines.outer + outer) * (parts + 1) + part) * 2 * job.lines.inner};
  }
};

/// Sums of every `parts`-th element and its square, taken from the line's first so that little cancels.
struct SumColumns : Columns {
  FM_HOST_DEVICE ops::Extent extent() const { return {job.lines.count() / eight * parts, job.samples}; }
  __device__ void operator()(Index i, Index sample) const {
    const auto [line, part] = job.lines.place(i * eight, parts);
    const Eight origin = load(job.in, sample, job.lines.at(line, 0));
    Eight sums{};
    Eight squares{};
#pragma unroll 4
    for (int at = part; at < job.lines.length; at += parts) {
      const Eight x = load(job.in, sample, job.lines.at(line, 0) + at * job.lines.inner);
      sums = each([&](int k) { return sums[k] + (x[k] - origin[k]); });
      squares = each([&](int k) { return squares[k] + (x[k] - origin[k]) * (x[k] - origin[k]); });
    }
    const Operand to = pair(sample, line / job.lines.inner, part);
    store(to, 0, line % job.lines.inner, sums);
    store(to, 0, job.lines.inner + line % job.lines.inner, squares);
  }
};

/// Each line's mean, and the factor that standardises it. A warp's calls share a line.
struct JoinColumns : Columns {
  FM_HOST_DEVICE ops::Extent extent() const { return {job.lines.count() * warp_lanes, job.samples}; }
  __device__ void operator()(Index call, Index sample) const {
    const int i = static_cast<int>(call) / warp_lanes;
    const int lane = static_cast<int>(call) % warp_lanes;
    const int inner = job.lines.inner;
    const int outer = i / inner;
    const int column = i % inner;
    float sum = 0;
    float squares = 0;
#pragma unroll 8
    for (int part = lane; part < parts; part += warp_lanes) {
      sum += pair(sample, outer, part).load(0, column);
      squares += pair(sample, outer, part).load(0, inner + column);
    }
    for (int distance = warp_lanes / 2; distance > 0; distance /= 2) {
      sum += __shfl_xor_sync(~0U, sum, distance);
      squares += __shfl_xor_sync(~0U, squares, distance);
    }
    if (lane != 0) return;
    const float mean = sum / static_cast<float>(job.lines.length);
    const Operand whole = pair(sample, outer, parts);
    whole.store(0, column, mean + job.in.load(sample, job.lines.at(i, 0)));
    whole.store(0, inner + column,
                rsqrtf(fmaxf(squares / static_cast<float>(job.lines.length) - mean * mean, 0) + job.epsilon));
  }
};

struct ScaleColumns : Columns {
  FM_HOST_DEVICE ops::Extent extent() const {
    return {job.lines.count() / eight * job.lines.length, job.samples};
  }
  __device__ void operator()(Index i, Index sample) const {
    const unsigned first = static_cast<unsigned>(i) * eight;
    const unsigned row = first / job.lines.inner;
    const int column = first - row * job.lines.inner;
    const Operand whole = pair(sample, row / job.lines.length, parts);
    const Eight x = load(job.in, sample, first);
    const Eight mean = load(whole, 0, column);
    const Eight factor = load(whole, 0, job.lines.inner + column);
    store(job.out, sample, first,
          weighted(job, each([&](int k) { return (x[k] - mean[k]) * factor[k]; }), sample, first));
  }
};

template <class Pass>
void launch_pass(cuda::Staging& staging, const std::vector<Columns>& all) {
  std::vector<Pass> jobs;
  for (const Columns& columns : all) jobs.push_back({columns});
  launch_jobs<Launch::together, Pass>(staging, ops::JobSpan(std::span(std::as_const(jobs))));
}

/// Shorter lines are as quick with one thread each.
bool is_long(const ops::Lines& lines) { return lines.length >= 16 && lines.count() > 0; }

}  // namespace

std::vector<ops::Softmax> launch_lines(cuda::Staging& staging, std::span<const ops::Softmax> jobs) {
  std::vector<ops::Softmax> others;
  for (const ops::Softmax& job : jobs) {
    if (is_long(job.lines) && job.lines.inner == 1) {
      launch_rows(staging, job, job.lines.length % eight == 0 && all_in_eights(job.out, job.in));
    } else {
      others.push_back(job);
    }
  }
  return others;
}

std::vector<ops::Standardize> launch_lines(cuda::Staging& staging, cuda::DevicePool& pool,
                                           std::span<const ops::Standardize> jobs) {
  std::vector<ops::Standardize> others;
  std::vector<Columns> columns;
  std::vector<cuda::SharedBuffer> scratch;
  for (const ops::Standardize& job : jobs) {
    const bool in_eights = all_in_eights(job.out, job.in, job.scale, job.shift) &&
                           (job.period % eight == 0 || !(job.scale || job.shift));
    if (is_long(job.lines) && job.lines.inner == 1) {
      launch_rows(staging, job, in_eights && job.lines.length % eight == 0);
    } else if (is_long(job.lines) && in_eights && job.lines.inner % eight == 0) {
      Columns& added = columns.emplace_back(
          Columns{job, nullptr, std::min(4096, static_cast<int>(ceil_div(job.lines.length, 32)))});
      added.moments =
          scratch.emplace_back(pool.allocate(added.floats() * sizeof(float))).data().as<float>().get();
    } else {
      others.push_back(job);
    }
  }
  launch_pass<SumColumns>(staging, columns);
  launch_pass<JoinColumns>(staging, columns);
  launch_pass<ScaleColumns>(staging, columns);
  return others;
}

}  // namespace facemill::kernels
