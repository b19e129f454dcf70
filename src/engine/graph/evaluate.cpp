#include "engine/graph/evaluate.h"

#include <algorithm>

#include "engine/graph/jobs.h"

namespace facemill::net {
namespace {

template <class Job>
void run_whole(const Job& job) {
  for (Index i = 0; i < job.extent().width; ++i) job(i, 0);
}

// Every weight of a transformer passes through the next two, which would take seconds element by element.

void run_whole(const ops::Convert& job) {
  std::copy_n(static_cast<const float*>(job.in.data), job.elements, static_cast<float*>(job.out.data));
}

void run_whole(const ops::StridedCopy& job) {
  constexpr int band = 16;  // Rows that are transposed together share their cache lines.
  const auto [columns, across] = job.walk.axes[0];
  const auto [rows, down] = job.walk.axes[1];
  for (Index position = 0; position < job.walk.positions; position += Index{rows} * columns) {
    float* const out = static_cast<float*>(job.out.data) + job.walk[position][0];
    const float* const in = static_cast<const float*>(job.in.data) + job.walk[position][1];
    for (int top = 0; top < rows; top += band) {
      for (Index x = 0; x < columns; ++x) {
        for (Index y = top; y < std::min(top + band, rows); ++y)
          out[y * down[0] + x * across[0]] = in[y * down[1] + x * across[1]];
      }
    }
  }
}

template <class Job>
void run_on_host(const JobBatch& batch) {
  if (const auto* jobs = std::get_if<std::vector<Job>>(&batch))
    for (const Job& job : *jobs) run_whole(job);
}

template <class... Jobs>
void run_on_host(const JobBatch& batch, ops::JobList<Jobs...> /*types*/) {
  (run_on_host<Jobs>(batch), ...);
}

}  // namespace

std::shared_ptr<const Tensor> evaluate(const NodeView& view, Index max_size) {
  const Node& node = view.node;
  const Shape& shape = view.shapes.of[node.outputs[0]];
  if (const auto* op = std::get_if<ShapeOf>(&node.op)) {
    Tensor sides{shape};
    for (const int axis : op->axes) sides.values.push_back(static_cast<float>(view.shape(0)[axis]));
    return std::make_shared<const Tensor>(std::move(sides));
  }
  if (node.is<Range>()) {
    Tensor steps = Tensor::zeros(shape);
    for (std::size_t i = 0; i < steps.values.size(); ++i)
      steps.values[i] = view.parameter(0)[0] + static_cast<float>(i) * view.parameter(2)[0];
    return std::make_shared<const Tensor>(std::move(steps));
  }
  // The ops that take time in proportion to their tensors, and their jobs.
  const bool cheap = node.is<Unary, Binary, Select, Reduce, Reshape, Regroup, Transpose, Concat, Slice,
                             Expand, Pad, Gather>();
  using CheapJobs = ops::JobList<ops::Convert, ops::Unary, ops::Binary, ops::Select, ops::Reduce,
                                 ops::StridedCopy, ops::Pad, ops::Gather>;
  if (!cheap || shape.elements() > max_size) return nullptr;
  std::vector<Operand> inputs;
  for (std::size_t slot = 0; slot < node.data_inputs(); ++slot) {
    const Tensor* contents = view.contents(slot);
    if (contents == nullptr) return nullptr;
    inputs.push_back({const_cast<float*>(contents->values.data())});
  }
  auto result = std::make_shared<Tensor>(Tensor::zeros(shape));
  JobBatch batch;
  append_jobs(batch, view, {result->values.data()}, inputs, 1);
  run_on_host(batch, CheapJobs{});
  return result;
}

}  // namespace facemill::net
