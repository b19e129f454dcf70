#include "collection/exchange/sidecars.h"

#include <fmt/format.h>

#include <filesystem>

#include "codec/labels/xmp_regions.h"
#include "collection/exchange/formats.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/file_system.h"

namespace facemill::exchange {
namespace {

/// Lightroom writes into a DNG itself, and has sidecars only for the other raw files.
bool has_short_sidecar(std::string_view photo) {
  return image::is_named_like_a_raw_file(photo) && !has_extension(photo, "dng");
}

}  // namespace

std::vector<std::string> Sidecars::existing(const std::string& photo, const std::string& place) {
  std::vector<std::string> found;
  for (const std::string_view stem : {std::string_view(place), without_extension(place)}) {
    for (const std::string_view extension : {"xmp", "XMP"}) {
      const std::string path = fmt::format("{}.{}", stem, extension);
      if (!exists(path) || (!found.empty() && is_same_file(path, found.back()))) continue;
      if (stem == place || file_of(owner_of(without_extension(photo))) == file_of(photo))
        found.push_back(path);
    }
  }
  return found;
}

std::string Sidecars::usual(const std::string& place) {
  return fmt::format("{}.xmp", has_short_sidecar(place) ? without_extension(place) : place);
}

std::string Sidecars::photo_of(const std::string& sidecar) {
  const std::string stem(without_extension(sidecar));
  return image::format_of_extension(extension_of(stem)) && exists(stem) ? stem : owner_of(stem);
}

std::string Sidecars::owner_of(std::string_view stem) {
  if (folder_of(stem) != folder_) {
    folder_ = folder_of(stem);
    photos_by_stem_.clear();
    std::error_code unreadable;
    for (const auto& entry :
         std::filesystem::directory_iterator(folder_.empty() ? "." : folder_, unreadable)) {
      const std::string name = entry.path().filename();
      if (image::format_of_extension(extension_of(name)))
        photos_by_stem_.emplace(without_extension(name), name);
    }
  }
  const auto [first, last] = photos_by_stem_.equal_range(std::string(file_of(stem)));
  for (const auto is_owner : {has_short_sidecar, image::is_named_like_a_raw_file}) {
    const auto raw = std::find_if(first, last, [&](const auto& photo) { return is_owner(photo.second); });
    if (raw != last) return join(folder_, raw->second);
  }
  return std::distance(first, last) == 1 ? join(folder_, first->second) : "";
}

std::string read_sidecar(const std::string& path) try {
  return std::string(text_of(read_file(path, labels::max_xmp_bytes)));
} catch (const InputError& error) {
  throw InputError(error.code(), fmt::format("{}: {}", path, error.what()));
}

Affine from_regions(const image::Info& photo) {
  // In fractions, by EXIF's orientations from 1 to 8.
  constexpr std::array<Affine, 8> turns{{{1, 0, 0, 0, 1, 0},
                                         {-1, 0, 1, 0, 1, 0},
                                         {-1, 0, 1, 0, -1, 1},
                                         {1, 0, 0, 0, -1, 1},
                                         {0, 1, 0, 1, 0, 0},
                                         {0, -1, 1, 1, 0, 0},
                                         {0, -1, 1, -1, 0, 1},
                                         {0, 1, 0, -1, 0, 1}}};
  const Size size = photo.size();
  return Affine::translation(half_pixel * -1) *
         Affine::scaling(static_cast<float>(size.width), static_cast<float>(size.height)) *
         turns.at(photo.orientation - 1) * turns.at(photo.built_in_orientation - 1);
}

}  // namespace facemill::exchange
