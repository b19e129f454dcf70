// Finding the files that another program has made of align's crops.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/plan/path_template.h"
#include "pipeline/records/record.h"

namespace facemill::pipeline {

/// Those that another program may have saved a picture with, the likeliest first.
inline constexpr std::array<std::string_view, 7> picture_extensions{"png", "jpg",  "jpeg", "webp",
                                                                    "tif", "tiff", "bmp"};

class EditedCrops {
 public:
  /// Where align wrote them.
  EditedCrops() = default;
  /// In a folder, or by a template. Throws UsageError.
  explicit EditedCrops(const std::string& from);

  bool given() const { return from_.has_value(); }

  /// Where a face's crop may be, the likeliest first: the other program may have changed the format.
  std::vector<std::string> candidates(const Record& record, const FaceRecord& face) const;
  /// The candidate that exists. Throws InputError if several do, since one is likely the unedited crop.
  std::optional<std::string> find(const Record& record, const FaceRecord& face) const;

 private:
  std::string folder_;  ///< Empty unless a folder was given.
  std::optional<PathTemplate> from_;
};

}  // namespace facemill::pipeline
