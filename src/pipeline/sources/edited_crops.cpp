#include "pipeline/sources/edited_crops.h"

#include <fmt/format.h>

#include <array>

#include "core/cure.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/file_system.h"

namespace facemill::pipeline {
namespace {

/// The file that align last wrote for a face; empty if there is none.
std::string_view written_crop(const FaceRecord& face) {
  std::string_view path;
  for (const Output& output : face.outputs) {
    if (output.step == "align" && output.member.empty()) path = output.path;
  }
  return path;
}

}  // namespace

EditedCrops::EditedCrops(const std::string& from)
    : folder_(from.find('{') == std::string::npos ? from : ""),
      from_(folder_.empty() ? PathTemplate(from) : PathTemplate::in_folder(from, true)) {}

std::vector<std::string> EditedCrops::candidates(const Record& record, const FaceRecord& face) const {
  const std::string_view written = written_crop(face);
  std::vector<std::string> paths;
  if (!from_) {
    if (!written.empty()) paths.emplace_back(written);
    return paths;
  }
  const std::string_view own = extension_of(written.empty() ? record.name : written);
  const auto add_all = [&](const PathTemplate& pattern, std::string_view name, std::optional<int> id) {
    PathTemplate::Values values{.name = name,
                                .face = id,
                                .ext = own,
                                .frame = id ? record.page() : std::nullopt,
                                .track = face.track};
    paths.push_back(pattern.fill(values));
    for (const std::string_view extension : picture_extensions) {
      values.ext = extension;
      paths.push_back(pattern.fill(values));
    }
  };
  add_all(*from_, record.name, face.id);
  // Where align was given names of its own, the folder may hold those.
  if (!folder_.empty() && !written.empty() &&
      !written.ends_with(std::string_view(paths.front()).substr(folder_.size()))) {
    add_all(PathTemplate::in_folder(folder_, false), file_of(written), {});
  }
  return paths;
}

std::optional<std::string> EditedCrops::find(const Record& record, const FaceRecord& face) const {
  std::optional<std::string> found;
  for (const std::string& path : candidates(record, face)) {
    if (!exists(path) || (found && is_same_file(*found, path))) continue;
    if (found) {
      throw InputError(
          "several_crops",
          with_cure(fmt::format("{} and {} may both be the edited crop", *found, path), Cure::name_one_crop));
    }
    found = path;
  }
  return found;
}

}  // namespace facemill::pipeline
