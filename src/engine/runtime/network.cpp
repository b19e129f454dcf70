#include "engine/runtime/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "engine/runtime/layout.h"
#include "ops/convert.h"

namespace facemill {
namespace {

constexpr Index max_activation_bytes = Index{16} << 30;

/// A batch's samples by their input shapes, in order of first appearance.
struct Kind {
  std::shared_ptr<const Layout> layout;
  std::vector<std::size_t> samples;
};

/// Samples that become one SampleGroup.
struct Share {
  const Layout* layout;
  std::span<const std::size_t> samples;
};

/// What goes through the stages together.
struct Chunk {
  std::vector<Share> shares;
  Index bytes = 0;
};

std::vector<Chunk> cut_into_chunks(const std::vector<Kind>& kinds, Index budget) {
  std::vector<Chunk> chunks;
  for (const Kind& kind : kinds) {
    const Index sample_bytes = std::max<Index>(kind.layout->sample_bytes, 1);
    for (std::span<const std::size_t> rest = kind.samples; !rest.empty();) {
      if (chunks.empty() || chunks.back().bytes + sample_bytes > budget) chunks.emplace_back();
      Chunk& chunk = chunks.back();
      const Index count = std::clamp<Index>((budget - chunk.bytes) / sample_bytes, 1, std::ssize(rest));
      chunk.shares.push_back({kind.layout.get(), rest.first(count)});
      chunk.bytes += Layouts::bytes(*kind.layout, count);
      rest = rest.subspan(count);
    }
  }
  return chunks;
}

Operand from_sample(Operand operand, std::size_t sample) {
  operand.data =
      static_cast<std::byte*>(operand.data) + sample * operand.sample_stride * size_of(operand.type);
  return operand;
}

}  // namespace

class Network::Executor {
 public:
  Executor(Backend& backend, std::shared_ptr<const net::Graph> graph)
      : backend_(backend),
        graph_(std::move(graph)),
        schedule_(schedule(backend, *graph_)),
        plan_(plan_memory(*graph_, schedule_)),
        layouts_(backend, *graph_, schedule_, plan_) {}

  NetworkOutputs run(std::span<const ops::Warp> pictures) {
    if (graph_->inputs.size() != 1 || graph_->inputs[0].declared.rank() != 4)
      throw ModelError(fmt::format("{}: the model does not take one picture", graph_->source));
    std::vector<Kind> kinds;
    for (std::size_t i = 0; i < pictures.size(); ++i) {
      const Size size = pictures[i].target.size;
      const Shape shape{1, size.height, size.width, channels_for(pictures[i])};
      add_sample(kinds, i, {&shape, 1});
    }
    return run(kinds, pictures.size(), [&](const Chunk& chunk) { return feed(chunk, pictures); });
  }

  std::vector<std::vector<Tensor>> run(const std::vector<std::vector<Tensor>>& samples) {
    std::vector<Kind> kinds;
    for (std::size_t i = 0; i < samples.size(); ++i) add_sample(kinds, i, checked_shapes(samples[i]));
    return download(run(kinds, samples.size(), [&](const Chunk& chunk) {
      feed(chunk, samples);
      return 0;
    }));
  }

 private:
  int channels_for(const ops::Warp& warp) const {
    const Index declared = graph_->inputs[0].declared.back();
    const int colours = warp.normalisation.order == ops::Normalisation::Order::grey ? 1 : 3;
    if (declared > 0 && warp.normalise && declared < colours) {
      throw ModelError(
          fmt::format("{}: the model takes {} channels, not {}", graph_->source, declared, colours));
    }
    return declared > 0 ? static_cast<int>(declared) : colours;
  }

  std::vector<Shape> checked_shapes(const std::vector<Tensor>& inputs) const {
    if (inputs.size() != graph_->inputs.size()) {
      throw ShapeError(fmt::format("{}: the model takes {} inputs, not {}", graph_->source,
                                   graph_->inputs.size(), inputs.size()));
    }
    std::vector<Shape> shapes;
    for (const Tensor& input : inputs) {
      if (std::ssize(input.values) != input.shape.elements()) {
        throw ShapeError(fmt::format("{}: an input of shape {} has {} values", graph_->source,
                                     to_string(input.shape), input.values.size()));
      }
      shapes.push_back(input.shape);
    }
    return shapes;
  }

  void add_sample(std::vector<Kind>& kinds, std::size_t sample, std::span<const Shape> inputs) {
    const auto same = std::find_if(kinds.rbegin(), kinds.rend(), [&](const Kind& kind) {
      return std::equal(inputs.begin(), inputs.end(), kind.layout->inputs.begin());
    });
    Kind& kind = same != kinds.rend() ? *same : kinds.emplace_back(Kind{layouts_.find(inputs)});
    kind.samples.push_back(sample);
  }

  template <class Feed>
  NetworkOutputs run(const std::vector<Kind>& kinds, std::size_t samples, Feed feed_inputs) {
    if (samples == 0) return {};
    const std::size_t budget = backend_.traits().activation_budget;
    const std::vector<Chunk> chunks = cut_into_chunks(kinds, static_cast<Index>(budget));
    // It goes back to the pool after the run, so that all of a back end's networks share their activations.
    const Buffer activations = reserve(chunks);
    NetworkOutputs outputs = allocate_outputs(kinds, samples);
    for (const Chunk& chunk : chunks) {
      const std::span<const SampleGroup> groups = bind(chunk, activations);
      const std::size_t stages_done = feed_inputs(chunk);
      for (const Stage& stage : std::span(schedule_.stages).subspan(stages_done)) stage.kernel->run(groups);
      collect(chunk, outputs);
    }
    return outputs;
  }

  Buffer reserve(const std::vector<Chunk>& chunks) {
    Index needed = 1;
    for (const Chunk& chunk : chunks) needed = std::max(needed, chunk.bytes);
    if (needed > max_activation_bytes) {
      throw ModelError(fmt::format("{}: one sample needs {} MiB at once, more than the limit of {}",
                                   graph_->source, needed >> 20, max_activation_bytes >> 20));
    }
    return backend_.allocate(needed);
  }

  NetworkOutputs allocate_outputs(const std::vector<Kind>& kinds, std::size_t samples) {
    NetworkOutputs outputs;
    outputs.samples.resize(samples, std::vector<NetworkOutputs::View>(graph_->outputs.size()));
    for (std::size_t output = 0; output < graph_->outputs.size(); ++output) {
      Index elements = 0;
      for (const Kind& kind : kinds) {
        const Shape& shape = kind.layout->shapes.of[graph_->outputs[output]];
        for (const std::size_t sample : kind.samples) outputs.samples[sample][output].shape = shape;
        elements += shape.elements() * std::ssize(kind.samples);
      }
      outputs.owners.push_back(backend_.allocate(std::max<Index>(elements, 1) * sizeof(float)));
      const auto* next = static_cast<const float*>(outputs.owners.back().get());
      for (std::vector<NetworkOutputs::View>& views : outputs.samples) {
        views[output].data = next;
        next += views[output].shape.elements();
      }
    }
    return outputs;
  }

  /// Sets up `groups_[i]` for the chunk's share i.
  std::span<const SampleGroup> bind(const Chunk& chunk, const Buffer& memory) {
    groups_.resize(std::max(groups_.size(), chunk.shares.size()));
    auto* next = static_cast<std::byte*>(memory.get());
    for (std::size_t i = 0; i < chunk.shares.size(); ++i) {
      const Share& share = chunk.shares[i];
      layouts_.bind(groups_[i], *share.layout, std::ssize(share.samples), next);
      next += Layouts::bytes(*share.layout, std::ssize(share.samples));
    }
    return {groups_.data(), chunk.shares.size()};
  }

  /// Returns how many stages have run with the warps.
  std::size_t feed(const Chunk& chunk, std::span<const ops::Warp> pictures) {
    warps_.clear();
    for (std::size_t i = 0; i < chunk.shares.size(); ++i) {
      const Share& share = chunk.shares[i];
      const Operand input = groups_[i].operands[graph_->inputs[0].value];
      for (std::size_t k = 0; k < share.samples.size(); ++k) {
        Pixels& target = warps_.emplace_back(pictures[share.samples[k]]).target;
        target.data = from_sample(input, k).data;
        target.format = {static_cast<int>(share.layout->inputs[0].back()), input.type};
      }
    }
    const std::vector<Stage>& stages = schedule_.stages;
    if (!stages.empty() &&
        stages.front().kernel->run_on_pictures({groups_.data(), chunk.shares.size()}, warps_))
      return 1;
    backend_.run(warps_);
    return 0;
  }

  void feed(const Chunk& chunk, const std::vector<std::vector<Tensor>>& samples) {
    for (std::size_t i = 0; i < chunk.shares.size(); ++i) {
      for (std::size_t input = 0; input < graph_->inputs.size(); ++input) {
        std::vector<float> values;
        for (const std::size_t sample : chunk.shares[i].samples) {
          const std::vector<float>& more = samples[sample][input].values;
          values.insert(values.end(), more.begin(), more.end());
        }
        if (values.empty()) continue;
        const Buffer uploaded = backend_.upload(values);
        backend_.run(ops::Convert{.out = groups_[i].operands[graph_->inputs[input].value],
                                  .in = {uploaded.get()},
                                  .elements = std::ssize(values)});
      }
    }
  }

  /// Samples that are neighbours in the batch are neighbours in the outputs too, and share their jobs.
  void collect(const Chunk& chunk, const NetworkOutputs& outputs) {
    converts_.clear();
    for (std::size_t i = 0; i < chunk.shares.size(); ++i) {
      const std::span<const std::size_t> samples = chunk.shares[i].samples;
      for (std::size_t first = 0, last = 1; first < samples.size(); first = last++) {
        while (last < samples.size() && samples[last] == samples[last - 1] + 1) ++last;
        for (std::size_t output = 0; output < graph_->outputs.size(); ++output) {
          const NetworkOutputs::View& view = outputs.samples[samples[first]][output];
          const Index elements = view.shape.elements();
          if (elements == 0) continue;
          converts_.push_back({.out = {const_cast<float*>(view.data), DataType::f32, elements},
                               .in = from_sample(groups_[i].operands[graph_->outputs[output]], first),
                               .elements = elements,
                               .samples = static_cast<Index>(last - first)});
        }
      }
    }
    backend_.run(converts_);
  }

  std::vector<std::vector<Tensor>> download(const NetworkOutputs& outputs) {
    std::vector<std::vector<Tensor>> tensors(outputs.samples.size());
    for (std::size_t output = 0; output < outputs.owners.size(); ++output) {
      const float* start = outputs.samples.front()[output].data;
      const NetworkOutputs::View& last = outputs.samples.back()[output];
      const std::vector<float> all = backend_.download(start, last.data - start + last.shape.elements());
      for (std::size_t sample = 0; sample < tensors.size(); ++sample) {
        const NetworkOutputs::View& view = outputs.samples[sample][output];
        const auto first = all.begin() + (view.data - start);
        tensors[sample].push_back({view.shape, {first, first + view.shape.elements()}});
      }
    }
    return tensors;
  }

  Backend& backend_;
  std::shared_ptr<const net::Graph> graph_;
  Schedule schedule_;
  MemoryPlan plan_;
  Layouts layouts_;
  // Kept from run to run only for their capacity.
  std::vector<SampleGroup> groups_;
  std::vector<ops::Warp> warps_;
  std::vector<ops::Convert> converts_;
};

Network::Network(Backend& backend, std::shared_ptr<const net::Graph> graph)
    : executor_(std::make_unique<Executor>(backend, std::move(graph))) {}

Network::~Network() = default;

NetworkOutputs Network::run(std::span<const ops::Warp> pictures) { return executor_->run(pictures); }

std::vector<std::vector<Tensor>> Network::run(const std::vector<std::vector<Tensor>>& samples) {
  return executor_->run(samples);
}

}  // namespace facemill
