#include "engine/cpu/layers/filters.h"

#include <algorithm>

#include "core/pixels/image.h"
#include "engine/cpu/layers/product.h"

namespace facemill::cpu {
namespace {

std::vector<float> by_channel(const float* values, int channels, float otherwise) {
  std::vector<float> result(round_up(channels, panel_width()), otherwise);
  if (values != nullptr) std::copy_n(values, channels, result.begin());
  return result;
}

/// A panel each, so that only the groups which share a panel multiply each other's zeros.
std::vector<Filters::Block> grouped_blocks(int inputs, int outputs, int groups) {
  std::vector<Filters::Block> blocks;
  for (int first = 0; first < outputs; first += panel_width()) {
    const int count = std::min(panel_width(), outputs - first);
    const int first_group = first / (outputs / groups);
    const int last_group = (first + count - 1) / (outputs / groups);
    blocks.push_back(
        {first, count, first_group * (inputs / groups), (last_group - first_group + 1) * (inputs / groups)});
  }
  return blocks;
}

}  // namespace

Filters::Filters(const Source& source)
    : inputs_(source.backwards ? source.shape.out_channels : source.shape.in_channels),
      outputs_(source.backwards ? source.shape.in_channels : source.shape.out_channels),
      taps_(source.shape.window.x.taps * source.shape.window.y.taps),
      depthwise_(source.shape.groups == inputs_ && inputs_ == outputs_),
      bias_(by_channel(source.bias, outputs_, 0)),
      slopes_(by_channel(source.slopes, outputs_, source.activation.alpha)),
      activation_(source.activation) {
  if (depthwise_ || source.shape.groups == 1) {
    blocks_ = {{.outputs = outputs_, .inputs = depthwise_ ? 1 : inputs_}};
  } else {
    blocks_ = grouped_blocks(inputs_, outputs_, source.shape.groups);
  }
  const auto floats = [&](const Block& block) {
    return round_up(block.outputs, panel_width()) * taps_ * block.inputs;
  };
  Index total = 0;
  for (const Block& block : blocks_) total += floats(block);
  weights_ = allocate_host(total * sizeof(float));
  auto* next = static_cast<float*>(weights_.get());
  std::fill_n(next, total, 0.F);
  for (Block& block : blocks_) {
    block.weights = next;
    next += floats(block);
    pack(source, block);
  }
}

void Filters::pack(const Source& source, const Block& block) const {
  const Index panel = panel_width();
  const Index group_inputs = inputs_ / source.shape.groups;
  const Index group_outputs = outputs_ / source.shape.groups;
  const Index tap_step = source.shape.group_inputs();
  const Index output_step = source.backwards ? 1 : taps_ * tap_step;
  const Index input_step = source.backwards ? taps_ * tap_step : 1;
  for (Index i = 0; i < block.outputs; ++i) {
    const Index output = block.first_output + i;
    const Index group = output / group_outputs;
    const Index first_input = depthwise_ ? 0 : group * group_inputs - block.first_input;
    const float* from =
        source.weights + group * group_outputs * taps_ * group_inputs + output % group_outputs * output_step;
    float* to = block.weights + (i / panel * taps_ * block.inputs + first_input) * panel + i % panel;
    for (Index tap = 0; tap < taps_; ++tap) {
      for (Index input = 0; input < group_inputs; ++input)
        to[(tap * block.inputs + input) * panel] = from[tap * tap_step + input * input_step];
    }
  }
}

}  // namespace facemill::cpu
