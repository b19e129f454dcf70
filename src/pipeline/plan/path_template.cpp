#include "pipeline/plan/path_template.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "codec/image/format.h"
#include "core/error.h"
#include "core/keywords.h"
#include "core/paths.h"

namespace facemill::pipeline {
namespace {

using Field = PathTemplate::Field;

constexpr std::array<Keyword<Field>, 10> fields{{{"{dir}", Field::dir},
                                                 {"{file}", Field::file},
                                                 {"{stem}", Field::stem},
                                                 {"{face}", Field::face},
                                                 {"{frame}", Field::frame},
                                                 {"{track}", Field::track},
                                                 {"{person}", Field::person},
                                                 {"{ext}", Field::ext},
                                                 {"{shard}", Field::shard},
                                                 {"{part}", Field::part}}};

/// What follows the last dot of "Dr. G. Hopper" or "10.15.30" is no extension.
std::string_view stem_of(std::string_view file, std::string_view next_extension) {
  const std::string_view extension = extension_of(file);
  if (extension != next_extension && image::format_of_extension(extension)) return image::stem_of(file);
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0; };
  const bool is_extension =
      image::format_of_extension(extension) ||
      (extension.size() <= 4 && std::all_of(extension.begin(), extension.end(), is_plain) &&
       std::any_of(extension.begin(), extension.end(), is_letter));
  return is_extension ? without_extension(file) : file;
}

/// One harmless part of a path, and another for each name.
std::string escaped(std::string_view name) {
  std::string part;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    const bool special = byte < ' ' || c == '/' || c == '\\' || c == '%' || (part.empty() && c == '.');
    part += special ? fmt::format("%{:02X}", byte) : std::string(1, c);
  }
  return part;
}

std::string value_of(Field field, const PathTemplate::Values& values) {
  switch (field) {
    case Field::dir:
      return std::string(folder_of(values.name));
    case Field::file:
      return std::string(file_of(values.name));
    case Field::stem: {
      // Of the names "..jpg" and "...jpg", the stems would lead to other folders.
      const std::string_view stem = stem_of(file_of(values.name), values.ext);
      return stem == "." || stem == ".." ? std::string(stem.size(), '_') : std::string(stem);
    }
    case Field::face:
      return values.face ? std::to_string(*values.face) : "";
    case Field::frame:
      return std::to_string(values.frame.value_or(0));
    case Field::track:
      return values.track ? std::to_string(*values.track) : "none";
    case Field::person:
      return values.person.empty() ? "unknown" : escaped(values.person);
    case Field::ext:
      return std::string(values.ext);
    case Field::shard:
      return std::to_string(values.shard);
    case Field::part:
      return std::to_string(values.part);
    case Field::none:
      break;
  }
  return {};
}

}  // namespace

PathTemplate::PathTemplate(std::string_view text) : parts_(1) {
  for (std::string_view rest = text; !rest.empty();) {
    const bool doubled = rest.starts_with("{{") || rest.starts_with("}}");
    if (doubled || (rest[0] != '{' && rest[0] != '}')) {
      parts_.back().text += rest[0];
      rest.remove_prefix(doubled ? 2 : 1);
      continue;
    }
    const std::string_view name = rest.substr(0, rest.find('}') + 1);
    const std::optional<Field> field = facemill::value_of(fields, name);
    if (!field)
      throw UsageError(fmt::format("{}: the fields are {}; double a brace that stands for itself", text,
                                   joined_words(fields, ", ")));
    parts_.back().then = *field;
    parts_.emplace_back();
    rest.remove_prefix(name.size());
  }
}

PathTemplate PathTemplate::in_folder(std::string_view folder, bool per_face) {
  PathTemplate made(per_face ? "{dir}/{stem}_{face}.{ext}" : "{dir}/{stem}.{ext}");
  made.parts_.front().text = join(folder, "");
  return made;
}

bool PathTemplate::has(Field field) const {
  return std::any_of(parts_.begin(), parts_.end(), [&](const Part& part) { return part.then == field; });
}

bool PathTemplate::varies() const {
  return std::any_of(parts_.begin(), parts_.end(), [](const Part& part) {
    return part.then != Field::shard && part.then != Field::part && part.then != Field::none;
  });
}

std::string PathTemplate::fill(const Values& values) const {
  std::string path;
  for (const Part& part : parts_) {
    const bool slash_to_spare = &part != parts_.data() && (path.empty() || path.ends_with('/'));
    path.append(part.text, slash_to_spare && part.text.starts_with('/') ? 1 : 0);
    const bool joined = part.text.ends_with('_') || part.text.ends_with('-');
    if (part.then == Field::face && !values.face && joined) path.pop_back();
    path += value_of(part.then, values);
    if (values.frame && !has(Field::frame) && part.then == Field::stem)
      path += fmt::format("_{}", *values.frame);
  }
  return path;
}

std::string PathTemplate::fixed_folder(int shard) const {
  std::string start;
  for (const Part& part : parts_) {
    start += part.text;
    if (part.then != Field::shard) break;
    start += std::to_string(shard);
  }
  return std::string(folder_of(start));
}

}  // namespace facemill::pipeline
