#include "steps/edited_crops.h"

#include <unistd.h>

#include <array>

namespace facemill::steps {
namespace {

constexpr std::array<std::string_view, 7> extensions{"png", "jpg", "jpeg", "webp", "tif", "tiff", "bmp"};

/// The file that align last wrote for a face; empty if there is none.
std::string_view written_crop(const batch::FaceRecord& face) {
  std::string_view path;
  for (const batch::Output& output : face.outputs) {
    if (output.step == "align" && output.member.empty()) path = output.path;
  }
  return path;
}

}  // namespace

EditedCrops::EditedCrops(const std::string& from)
    : from_(from.find('{') == std::string::npos ? batch::PathTemplate::in_folder(from, true)
                                                : batch::PathTemplate(from)) {}

std::vector<std::string> EditedCrops::candidates(const batch::Record& record,
                                                 const batch::FaceRecord& face) const {
  const std::string_view written = written_crop(face);
  if (!from_) return written.empty() ? std::vector<std::string>{} : std::vector{std::string(written)};
  std::vector<std::string> paths{
      from_->fill({record.name, face.id, batch::extension_of(written.empty() ? record.name : written)})};
  for (const std::string_view extension : extensions)
    paths.push_back(from_->fill({record.name, face.id, extension}));
  return paths;
}

std::optional<std::string> EditedCrops::find(const batch::Record& record,
                                             const batch::FaceRecord& face) const {
  for (const std::string& path : candidates(record, face)) {
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  return {};
}

}  // namespace facemill::steps
