#include <algorithm>
#include <set>

#include "core/paths.h"
#include "core/system/file.h"
#include "engine/graph/require.h"
#include "engine/import/importers.h"
#include "engine/import/onnx_ops.h"

namespace facemill::net {
namespace onnx {

const Attribute* Call::attribute(std::string_view name) const {
  for (const Attribute& attribute : operation.attributes)
    if (attribute.name == name) return &attribute;
  return nullptr;
}

int Call::integer(std::string_view name, int fallback) const {
  const std::vector<int> values = integers(name, {fallback});
  return values.empty() ? 0 : values[0];
}

float Call::number(std::string_view name, float fallback) const {
  const Attribute* found = attribute(name);
  return found == nullptr ? fallback : found->floats.empty() ? 0 : found->floats[0];
}

std::string_view Call::text(std::string_view name, std::string_view fallback) const {
  const Attribute* found = attribute(name);
  return found == nullptr ? fallback : found->text;
}

std::vector<int> Call::integers(std::string_view name, std::vector<int> fallback) const {
  const Attribute* found = attribute(name);
  if (found == nullptr) return fallback;
  std::vector<int> values;
  for (const Index value : found->integers) values.push_back(checked_int(value));
  return values;
}

std::vector<int> Call::integers_or_input(std::string_view name, std::size_t slot,
                                         std::vector<int> fallback) const {
  return has(slot) ? builder.integers(inputs[slot]) : integers(name, std::move(fallback));
}

float Call::number_or_input(std::string_view name, std::size_t slot, float fallback) const {
  return has(slot) ? builder.number(inputs[slot]) : number(name, fallback);
}

ValueId Call::list_or_input(std::string_view name, std::size_t slot) const {
  const Attribute* found = attribute(name);
  if (found == nullptr) return builder.pinned((*this)[slot]);
  std::vector<float> values = found->floats;
  for (const Index value : found->integers) values.push_back(static_cast<float>(value));
  return list(builder, std::move(values));
}

std::size_t Call::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const std::string_view given = text(name, "");
  if (given.empty()) return 0;
  const auto* found = std::find(choices.begin(), choices.end(), given);
  require(found != choices.end(), "{} '{}' is not supported", name, excerpt(given));
  return found - choices.begin();
}

namespace {

class OnnxImporter {
 public:
  OnnxImporter(ByteView file, const std::string& path, Builder& builder)
      : model_(parse_model(file)),
        path_(path),
        spare_bytes_(max_model_bytes - file.size()),
        builder_(builder) {
    translations_.merge(math_ops());
    translations_.merge(shape_ops());
    translations_.merge(index_ops());
    translations_.merge(transformer_ops());
  }

  void run() {
    require_known_ops();
    for (const StoredTensor& constant : model_.constants)
      named_[constant.name] = {.type = constant.type, .stored = &constant};
    for (const Port& input : fed_inputs()) {
      builder_.set_origin(fmt::format("input '{}'", excerpt(input.name)));
      named_[input.name] = {builder_.input(std::string(input.name), input.shape, true), input.type};
    }
    for (const Operation& operation : model_.operations) translate(operation);
    for (const Port& output : model_.outputs) {
      builder_.set_origin(fmt::format("output '{}'", excerpt(output.name)));
      const Named& named = find(output.name);
      builder_.output(named.value, std::string(output.name), named.whole());
    }
  }

 private:
  /// Types are checked, and constants decoded, on first use, so that an error can name the op.
  struct Named {
    ValueId value = no_value;
    Index type = 0;
    const StoredTensor* stored = nullptr;

    bool whole() const { return element_of(checked_type(type)).whole(); }
  };

  /// Old files list their constants as inputs too. Inputs that nothing reads are left out, unless the caller
  /// has tensors for them.
  std::vector<Port> fed_inputs() const {
    std::set<std::string_view> listed;
    std::vector<Port> inputs = model_.inputs;
    std::erase_if(inputs, [&](const Port& input) {
      return named_.contains(input.name) || !listed.insert(input.name).second;
    });
    if (builder_.example_count() >= inputs.size()) return inputs;
    std::set<std::string_view> read;
    for (const Operation& operation : model_.operations)
      read.insert(operation.inputs.begin(), operation.inputs.end());
    for (const Port& output : model_.outputs) read.insert(output.name);
    std::erase_if(inputs, [&](const Port& input) { return !read.contains(input.name); });
    return inputs;
  }

  void require_known_ops() const {
    std::set<std::string> unknown;
    for (const Operation& operation : model_.operations) {
      if (!is_standard_domain(operation.domain)) {
        unknown.insert(excerpt(operation.domain) + "." + excerpt(operation.type));
      } else if (!translations_.contains(operation.type)) {
        unknown.insert(excerpt(operation.type));
      }
    }
    require_no_unknown_ops(unknown);
  }

  const Named& find(std::string_view name) {
    const auto found = named_.find(name);
    require(found != named_.end(), "nothing makes '{}'", excerpt(name));
    Named& named = found->second;
    checked_type(named.type);
    if (named.value == no_value)
      named.value = builder_.constant(named.stored->decode(other_file(named.stored->location)));
    return named;
  }

  ByteView other_file(std::string_view location) {
    if (location.empty()) return {};
    if (const auto found = other_files_.find(location); found != other_files_.end()) return found->second;
    const bool stays_inside = !location.starts_with('/') &&
                              fmt::format("/{}/", location).find("/../") == std::string::npos &&
                              location.find('\0') == std::string_view::npos;
    require(stays_inside, "weights at '{}' are outside the model's folder", excerpt(location));
    try {
      const Bytes& file = other_files_[location] = read_file(join(folder_of(path_), location), spare_bytes_);
      spare_bytes_ -= file.size();
      builder_.allow_for(file.size());
      return file;
    } catch (const InputError& error) {
      refuse("its weights: {}", excerpt(error.what()));
    }
  }

  void translate(const Operation& operation) {
    const std::string_view label =
        operation.name.empty() && !operation.outputs.empty() ? operation.outputs[0] : operation.name;
    builder_.set_origin(fmt::format("{} '{}'", operation.type, excerpt(label)));
    // Before opset 7, broadcasting lined axes up in another way.
    require(model_.opset >= 7 || std::none_of(operation.attributes.begin(), operation.attributes.end(),
                                              [](const Attribute& a) { return a.name == "broadcast"; }),
            "broadcasting as in opset {} is not supported", model_.opset);
    Call call{builder_, operation, model_.opset};
    for (const std::string_view name : operation.inputs) {
      call.inputs.push_back(name.empty() ? no_value : find(name).value);
      call.last_input_whole = !name.empty() && find(name).whole();
      if (call.inputs.size() > 1) continue;
      call.whole = call.last_input_whole;
      call.eight_bits = call.whole && has_8_bits(checked_type(find(name).type));
    }
    std::vector<ValueId> results{translations_.at(operation.type)(call)};
    results.insert(results.end(), call.further_outputs.begin(), call.further_outputs.end());
    for (std::size_t slot = 0; slot < operation.outputs.size(); ++slot) {
      if (operation.outputs[slot].empty()) continue;
      require(slot < results.size(), "output {} is not supported", slot + 1);
      require(results[slot] != no_value, "an input is missing");
      named_[operation.outputs[slot]] = {results[slot], static_cast<Index>(!call.whole       ? Type::f32
                                                                           : call.eight_bits ? Type::u8
                                                                                             : Type::i64)};
    }
  }

  Model model_;
  const std::string& path_;
  std::size_t spare_bytes_;  ///< What the limit on size leaves for other files.
  std::map<std::string_view, Bytes> other_files_;
  Builder& builder_;
  Translations translations_ = image_ops();
  std::map<std::string_view, Named> named_;
};

}  // namespace
}  // namespace onnx

void import_onnx(ByteView file, const std::string& path, Builder& builder) {
  onnx::OnnxImporter(file, path, builder).run();
}

}  // namespace facemill::net
