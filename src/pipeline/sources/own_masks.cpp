#include "pipeline/sources/own_masks.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.h"
#include "core/paths.h"
#include "core/system/file_system.h"
#include "pipeline/sources/edited_crops.h"

namespace facemill::pipeline {

namespace {

/// The opacity of a cut-out, or else the grey. Class numbers, which are all small, mark a subject wherever
/// they are not 0.
Image as_mask(const Pixels& file) {
  const int last = file.format.channels - 1;
  const auto scan = [&](const auto& visit) {
    for (int y = 0; y < file.size.height; ++y) {
      for (int x = 0; x < file.size.width; ++x) visit(x, y);
    }
  };
  bool translucent = false;
  float brightest = 0;
  const auto grey = [&](int x, int y) {
    return std::max({file.load(x, y, 0), file.load(x, y, std::min(1, file.format.colour_channels() - 1)),
                     file.load(x, y, file.format.colour_channels() - 1)});
  };
  scan([&](int x, int y) {
    translucent |= file.format.has_alpha() && file.load(x, y, last) < file.format.full_scale();
    brightest = std::max(brightest, grey(x, y));
  });

  constexpr float most_classes = 32;
  const float gain = !translucent && brightest < most_classes ? 255 : 255 / file.format.full_scale();
  Image mask = Image::allocate(file.size, picture::mask_format);
  scan([&](int x, int y) {
    mask.pixels.store(x, y, 0, gain * (translucent ? file.load(x, y, last) : grey(x, y)));
  });
  return mask;
}

PathTemplate names_at(const std::string& where, bool per_face) {
  const bool is_file = status_of(where).value_or(FileStatus{}).type == FileStatus::Type::regular;
  return where.find('{') == std::string::npos && !is_file ? PathTemplate::in_folder(where, per_face)
                                                          : PathTemplate(where);
}

/// The mask's path, or else the one that it would most likely have.
std::string find_mask(const PathTemplate& names, const Record& record, std::optional<int> face) {
  const auto path_with = [&](std::string_view extension) {
    return names.fill({.name = record.name, .face = face, .ext = extension, .frame = record.page()});
  };
  for (const std::string_view extension : picture_extensions) {
    if (exists(path_with(extension))) return path_with(extension);
  }
  const std::string as_photo = path_with(extension_of(record.name));
  return !record.time && exists(as_photo) ? as_photo : path_with(picture_extensions.front());
}

/// Lays it over a picture of this size, which messages call `kind`.
picture::Layer load_mask(Workbench& workbench, const std::string& path, Size wanted, std::string_view kind) {
  if (!exists(path)) throw InputError("not_found", "there is no mask " + path);
  const Image mask = as_mask(workbench.load_image(path).pixels);
  const Size size = mask.pixels.size;
  const Affine to_mask = Affine::stretching(wanted, size);
  if (std::fabs(to_mask.a / to_mask.e - 1) > 0.02F) {
    throw InputError("size_mismatch",
                     fmt::format("{} is {}x{}, which is not the shape of the {}x{} {}", path, size.width,
                                 size.height, wanted.width, wanted.height, kind));
  }
  return {workbench.backend().upload(mask), to_mask};
}

}  // namespace

OwnMasks::OwnMasks(const std::string& where)
    : names_(names_at(where, false)), crop_names_(names_at(where, true)) {}

picture::Layer OwnMasks::load(Workbench& workbench, const Item& item) const {
  return load_mask(workbench, find_mask(names_, item.record, {}), item.source.pixels.size, "photo");
}

picture::Layer OwnMasks::load_for_crop(Workbench& workbench, const Item& item, const FaceRecord& face) const {
  const Alignment& crop = face.align.value();
  const std::string path = find_mask(crop_names_, item.record, face.id);
  const bool is_of_crop =
      crop_names_.has(PathTemplate::Field::face) && (exists(path) || names_.has(PathTemplate::Field::face));
  return is_of_crop ? load_mask(workbench, path, crop.size, "crop")
                    : load(workbench, item).through(crop.matrix.inverse());
}

}  // namespace facemill::pipeline
