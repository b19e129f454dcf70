#include "engine/gpu/joined_jobs.h"

#include <algorithm>

#include "cuda/device.h"
#include "engine/graph/jobs.h"
#include "engine/graph/shapes.h"
#include "kernels/wide.h"

namespace facemill::gpu {
namespace {

/// The job of a node that has one, or none if its output is empty.
template <class Job>
std::optional<Job> job_of(const net::Graph& graph, const net::Node& node, const SampleGroup& group,
                          Operand out, std::initializer_list<Operand> inputs) {
  net::JobBatch batch;
  net::append_jobs(batch, {graph, *group.shapes, node}, out, inputs, group.samples);
  const auto* const jobs = std::get_if<std::vector<Job>>(&batch);
  return jobs != nullptr && !jobs->empty() ? std::optional(jobs->front()) : std::nullopt;
}

/// A slice or a transposition, which gives one of the graph's outputs after reshapes and an activation.
struct Tail {
  const net::Node* copy = nullptr;
  const net::Node* last = nullptr;
  ops::Activation activation;
};

std::optional<Tail> tail_from(const net::Graph& graph, const net::Node& first) {
  if (!first.is<net::Slice, net::Transpose>()) return {};
  Tail tail{&first, &first};
  for (; const net::Node* const next = graph.only_reader(*tail.last); tail.last = next) {
    if (next->relabels()) continue;
    const auto* const unary = std::get_if<net::Unary>(&next->op);
    if (unary == nullptr || unary->function != ops::UnaryFunction::identity || !unary->activation.fuses() ||
        tail.activation.kind != ops::Activation::Kind::none)
      return {};
    tail.activation = unary->activation;
  }
  const net::ValueId out = tail.last->outputs[0];
  return std::ranges::count(graph.outputs, out) == graph.readers(out) ? std::optional(tail) : std::nullopt;
}

class TailsKernel final : public Kernel {
 public:
  TailsKernel(Backend& backend, cuda::Context& context, const net::Graph& graph, std::vector<Tail> tails)
      : backend_(backend), context_(context), graph_(graph), tails_(std::move(tails)) {}

  void run(std::span<const SampleGroup> groups) override {
    std::vector<kernels::ActivatedCopy> jobs;
    for (const SampleGroup& group : groups) {
      for (const auto& [copy, last, activation] : tails_) {
        const auto job = job_of<ops::StridedCopy>(graph_, *copy, group, group.operand(last->outputs[0]),
                                                  {group.operand(copy->inputs[0])});
        if (job) jobs.push_back({*job, activation});
      }
    }
    cuda::select_device(context_.options().device);
    std::vector<ops::StridedCopy> copies;
    std::vector<ops::Unary> activations;
    for (const auto& job : kernels::launch_wide<kernels::ActivatedCopy>(context_.staging(), jobs)) {
      copies.push_back({job.out, job.in, job.walk, job.samples});
      if (job.activation.kind != ops::Activation::Kind::none)
        activations.push_back({job.out, job.out, job.walk.positions, ops::UnaryFunction::identity,
                               job.activation, job.samples});
    }
    backend_.run(copies);
    backend_.run(activations);
  }

 private:
  Backend& backend_;
  cuda::Context& context_;
  const net::Graph& graph_;
  std::vector<Tail> tails_;
};

std::optional<Stage> join_tails(Backend& backend, cuda::Context& context, const net::Graph& graph,
                                std::size_t first) {
  Stage stage{.nodes = 0};
  std::vector<Tail> tails;
  while (first + stage.nodes < graph.nodes.size()) {
    const std::optional<Tail> tail = tail_from(graph, graph.nodes[first + stage.nodes]);
    if (!tail) break;
    tails.push_back(*tail);
    stage.nodes += tail->last - tail->copy + 1;
    stage.inputs.push_back(tail->copy->inputs[0]);
    stage.outputs.push_back(tail->last->outputs[0]);
  }
  if (tails.size() < 2) return {};
  stage.kernel = std::make_unique<TailsKernel>(backend, context, graph, std::move(tails));
  return stage;
}

class ResizedSumKernel final : public Kernel {
 public:
  ResizedSumKernel(Backend& backend, cuda::Context& context, const net::Graph& graph, const net::Node& resize,
                   const net::Node& sum, net::ValueId addend)
      : backend_(backend), context_(context), graph_(graph), resize_(resize), sum_(sum), addend_(addend) {}

  void run(std::span<const SampleGroup> groups) override {
    std::vector<kernels::InterpolatedSum> jobs;
    for (const SampleGroup& group : groups) {
      const auto job = resizing(group, group.operand(sum_.outputs[0]));
      if (job && group.shapes->of[resize_.outputs[0]] == group.shapes->of[addend_]) {
        jobs.push_back({*job, group.operand(addend_), std::get<net::Binary>(sum_.op).activation});
      } else {
        run_apart(group);
      }
    }
    cuda::select_device(context_.options().device);
    for (const auto& left : kernels::launch_wide<kernels::InterpolatedSum>(context_.staging(), jobs)) {
      run_apart(*std::ranges::find_if(groups, [&](const SampleGroup& group) {
        return group.operand(sum_.outputs[0]).data == left.out.data;
      }));
    }
  }

 private:
  std::optional<ops::Interpolate> resizing(const SampleGroup& group, Operand out) const {
    return job_of<ops::Interpolate>(graph_, resize_, group, out, {group.operand(resize_.inputs[0])});
  }

  /// For a sum that broadcasts, and for odd numbers of channels.
  void run_apart(const SampleGroup& group) {
    const Operand out = group.operand(sum_.outputs[0]);
    const Index elements = group.shapes->of[resize_.outputs[0]].elements();
    const Buffer memory = backend_.allocate(elements * group.samples * size_of(out.type));
    const Operand resized{memory.get(), out.type, elements};
    if (const auto job = resizing(group, resized)) backend_.run(*job);
    const auto term = [&](int slot) {
      return sum_.inputs[slot] == addend_ ? group.operand(addend_) : resized;
    };
    if (const auto job = job_of<ops::Binary>(graph_, sum_, group, out, {term(0), term(1)}))
      backend_.run(*job);
  }

  Backend& backend_;
  cuda::Context& context_;
  const net::Graph& graph_;
  const net::Node& resize_;
  const net::Node& sum_;
  net::ValueId addend_;
};

std::optional<Stage> join_resized_sum(Backend& backend, cuda::Context& context, const net::Graph& graph,
                                      std::size_t first) {
  const net::Node& resize = graph.nodes[first];
  const net::ValueId resized = resize.outputs[0];
  if (first + 1 == graph.nodes.size() || graph.readers(resized) != 1) return {};
  const net::Node& sum = graph.nodes[first + 1];
  const auto* const binary = std::get_if<net::Binary>(&sum.op);
  if (binary == nullptr || binary->function != ops::BinaryFunction::add ||
      std::ranges::count(sum.inputs, resized) != 1)
    return {};
  const net::ValueId addend = sum.inputs[sum.inputs[0] == resized ? 1 : 0];
  if (graph.constant(addend) != nullptr || graph.constant(resize.inputs[0]) != nullptr) return {};
  return Stage{.nodes = 2,
               .inputs = {resize.inputs[0], addend},
               .outputs = sum.outputs,
               .kernel = std::make_unique<ResizedSumKernel>(backend, context, graph, resize, sum, addend)};
}

}  // namespace

std::optional<Stage> join_jobs(Backend& backend, cuda::Context& context, const net::Graph& graph,
                               std::size_t first) {
  return (graph.nodes[first].is<net::Resize>() ? join_resized_sum : join_tails)(backend, context, graph,
                                                                                first);
}

}  // namespace facemill::gpu
