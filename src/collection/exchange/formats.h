#pragma once

#include <string_view>
#include <vector>

#include "codec/labels/labels.h"
#include "core/keywords.h"

namespace facemill::exchange {

struct Format {
  /// Both are null for YOLO, which is a folder, and for XMP.
  void (*write)(const labels::DataSet&, const labels::Sink&) = nullptr;
  std::vector<labels::Photo> (*read)(std::string_view) = nullptr;
  bool has_points = false;  ///< Without being asked.
  bool has_masks = false;
  bool has_frames = false;  ///< Otherwise a frame is named as its picture would be.
  bool is_xmp = false;      ///< Each photo has a file of its own, which other programs write too.
};

inline const std::vector<Keyword<Format>> formats{
    {"coco", {.write = labels::write_coco, .read = labels::read_coco, .has_points = true, .has_masks = true}},
    {"yolo", {}},
    {"cvat", {.write = labels::write_cvat, .read = labels::read_cvat, .has_points = true}},
    {"label-studio", {.write = labels::write_label_studio, .read = labels::read_label_studio}},
    {"csv", {.write = labels::write_csv, .read = labels::read_csv, .has_frames = true}},
    {"xmp", {.is_xmp = true}},
};

/// From a record's coordinates to those of labels.
constexpr Point half_pixel{0.5F, 0.5F};

}  // namespace facemill::exchange
