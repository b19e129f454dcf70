#include "engine/runtime/layout.h"

#include <algorithm>
#include <numeric>

namespace facemill {
namespace {

constexpr Index alignment = 256;
/// Detectors round sizes to their strides, so a large mixed collection comes to a few hundred.
constexpr std::size_t remembered_layouts = 384;

/// Uploads the tensors that `contents` finds for `values` in one piece, and points their operands at them.
template <class Contents>
Buffer upload_values(Backend& backend, std::span<const net::ValueId> values, Contents contents,
                     std::vector<Operand>& operands) {
  std::vector<float> packed;
  std::vector<std::pair<net::ValueId, std::size_t>> starts;
  for (const net::ValueId value : values) {
    const Tensor* tensor = contents(value);
    if (tensor == nullptr) continue;
    starts.emplace_back(value, packed.size());
    packed.insert(packed.end(), tensor->values.begin(), tensor->values.end());
    // An empty tensor gets memory too, since a null operand means an absent one.
    packed.resize(round_up(std::ssize(packed) + 1, alignment / size_of(DataType::f32)));
  }
  if (starts.empty()) return {};
  Buffer buffer = backend.upload(packed);
  for (const auto& [value, start] : starts) operands[value] = {static_cast<float*>(buffer.get()) + start};
  return buffer;
}

}  // namespace

Layouts::Layouts(Backend& backend, const net::Graph& graph, const Schedule& schedule, const MemoryPlan& plan)
    : backend_(backend),
      graph_(graph),
      schedule_(schedule),
      plan_(plan),
      constant_operands_(graph.values.size()),
      constants_(upload_values(
          backend, schedule.held, [&](net::ValueId value) { return graph.constant(value); },
          constant_operands_)) {}

std::shared_ptr<const Layout> Layouts::find(std::span<const Shape> inputs) {
  const auto found = std::find_if(recent_.begin(), recent_.end(), [&](const auto& layout) {
    return std::equal(inputs.begin(), inputs.end(), layout->inputs.begin());
  });
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    recent_.push_front(make(inputs));
    if (recent_.size() > remembered_layouts) recent_.pop_back();
  }
  return recent_.front();
}

std::shared_ptr<const Layout> Layouts::make(std::span<const Shape> inputs) const {
  auto layout = std::make_shared<Layout>(Layout{.inputs{inputs.begin(), inputs.end()},
                                                .shapes = net::infer_shapes(graph_, inputs),
                                                .buffer_bytes = std::vector<Index>(plan_.buffers),
                                                .operands = constant_operands_});
  const auto known = [&](net::ValueId value) { return layout->shapes.known[value].get(); };
  layout->known_values = upload_values(backend_, schedule_.held, known, layout->operands);

  const DataType type = backend_.activations_for(graph_);
  for (const net::ValueId value : schedule_.held) {
    if (layout->operands[value]) continue;
    const Index elements = layout->shapes.of[value].elements();
    layout->operands[value] = {.type = type, .sample_stride = elements};
    Index& bytes = layout->buffer_bytes[plan_.buffer_of[value]];
    bytes = std::max(bytes, elements * size_of(type));
  }
  layout->sample_bytes = std::accumulate(layout->buffer_bytes.begin(), layout->buffer_bytes.end(), Index{0});
  return layout;
}

Index Layouts::bytes(const Layout& layout, Index samples) {
  Index total = 0;
  for (const Index bytes : layout.buffer_bytes) total += round_up(bytes * samples, alignment);
  return total;
}

void Layouts::bind(SampleGroup& group, const Layout& layout, Index samples, std::byte* memory) {
  buffer_starts_.clear();
  for (const Index bytes : layout.buffer_bytes) {
    buffer_starts_.push_back(memory);
    memory += round_up(bytes * samples, alignment);
  }
  group.samples = samples;
  group.shapes = &layout.shapes;
  group.operands.resize(graph_.values.size());
  for (std::size_t value = 0; value < graph_.values.size(); ++value) {
    const net::ValueId home = schedule_.home[value];
    Operand& operand = group.operands[value] = layout.operands[home];
    if (!operand && plan_.buffer_of[home] != MemoryPlan::no_buffer)
      operand.data = buffer_starts_[plan_.buffer_of[home]];
  }
}

}  // namespace facemill
