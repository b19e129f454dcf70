#include "net/samples.h"

#include "net/require.h"

namespace facemill::net {

bool is_batch_for(const Shape& given, const Shape& declared) {
  return declared.rank() > 1 && given.rank() == declared.rank() && declared[0] == 1 && given[0] > 1 &&
         given.elements() > 0;
}

std::vector<std::vector<Tensor>> split_samples(const Graph& graph, std::span<const Tensor* const> inputs) {
  const auto is_batch = [&](std::size_t i) {
    return is_batch_for(inputs[i]->shape, graph.inputs[i].declared);
  };
  Index count = 1;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_batch(i)) continue;
    const Index length = inputs[i]->shape[0];
    if (count > 1 && length != count)
      throw UsageError(fmt::format("one tensor holds {} samples and another {}", count, length));
    count = length;
  }
  std::vector<std::vector<Tensor>> samples(count);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Shape shape = inputs[i]->shape;
    if (is_batch(i)) shape[0] = 1;
    for (Index sample = 0; sample < count; ++sample) {
      const auto first = inputs[i]->values.begin() + (is_batch(i) ? sample * shape.elements() : 0);
      samples[sample].push_back({shape, {first, first + shape.elements()}});
    }
  }
  return samples;
}

Tensor stack_output(const std::vector<std::vector<Tensor>>& samples, std::size_t output) {
  const Shape& one = samples[0][output].shape;
  if (samples.size() == 1) return samples[0][output];
  Tensor stacked{{std::ssize(samples)}};
  for (int axis = one.rank() > 0 && one[0] == 1 ? 1 : 0; axis < one.rank(); ++axis)
    stacked.shape.push_back(one[axis]);
  stacked.values.reserve(stacked.shape.elements());
  for (const std::vector<Tensor>& sample : samples)
    stacked.values.insert(stacked.values.end(), sample[output].values.begin(), sample[output].values.end());
  return stacked;
}

}  // namespace facemill::net
