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

bool is_file(const std::string& path) {
  return status_of(path).value_or(FileStatus{}).type == FileStatus::Type::regular;
}

}  // namespace

OwnMasks::OwnMasks(const std::string& where)
    : names_(where.find('{') == std::string::npos && !is_file(where) ? PathTemplate::in_folder(where, false)
                                                                     : PathTemplate(where)) {}

std::string OwnMasks::find(const Record& record) const {
  const auto path_with = [&](std::string_view extension) {
    return names_.fill({.name = record.name, .ext = extension, .frame = record.page()});
  };
  for (const std::string_view extension : picture_extensions) {
    if (exists(path_with(extension))) return path_with(extension);
  }
  if (!record.time && exists(path_with(extension_of(record.name))))
    return path_with(extension_of(record.name));
  throw InputError("not_found", "there is no mask " + path_with(picture_extensions.front()));
}

picture::Layer OwnMasks::load(Workbench& workbench, const Item& item) const {
  const std::string path = find(item.record);
  const Image mask = as_mask(workbench.load_image(path).pixels);
  const Size photo = item.source.pixels.size;
  const Size size = mask.pixels.size;
  const Affine to_mask = Affine::stretching(photo, size);
  if (std::fabs(to_mask.a / to_mask.e - 1) > 0.02F) {
    throw InputError("size_mismatch", fmt::format("{} is {}x{}, which is not the shape of the {}x{} photo",
                                                  path, size.width, size.height, photo.width, photo.height));
  }
  return {workbench.backend().upload(mask), to_mask};
}

}  // namespace facemill::pipeline
