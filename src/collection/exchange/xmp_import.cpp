#include "collection/exchange/xmp_import.h"

#include <fmt/format.h>

#include "codec/labels/xmp_regions.h"
#include "codec/video/clip.h"
#include "collection/exchange/import.h"
#include "collection/exchange/sidecars.h"
#include "core/cure.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "pipeline/sources/walk.h"

namespace facemill::exchange {
namespace {

using Regions = std::optional<std::vector<labels::Face>>;

Regions regions_in(const std::string& sidecar) {
  const std::string packet = read_sidecar(sidecar);
  try {
    return labels::read_xmp_faces(packet);
  } catch (const InputError& error) {
    throw InputError(error.code(), fmt::format("{}: {}", sidecar, error.what()));
  }
}

class XmpImport {
 public:
  XmpImport(const std::string& root, const std::function<void(const Record&)>& visit)
      : root_(root), visit_(visit) {}

  void add(const std::string& input) {
    if (status_of(input).value_or(FileStatus{}).type == FileStatus::Type::folder) return add_folder(input);
    const std::string name(file_of(input));
    has_extension(input, "xmp") ? add_sidecar(input, name, true)
                                : add_photo(input, name, sidecars_.existing(input, input));
  }

 private:
  void add_folder(const std::string& folder) {
    pipeline::walk_folder(
        folder, {.is_output = [](const std::string&, bool) { return false; },
                 .image =
                     [&](const std::string& path, const std::string& name) {
                       if (root_.empty()) add_photo(path, name, sidecars_.existing(path, path));
                     },
                 .unreadable =
                     [&](const std::string& path, const std::string& name, const std::string& cause) {
                       fail({.path = path, .name = name}, {"unreadable", cause});
                     },
                 .other =
                     [&](const std::string& path, const std::string& name) {
                       if (has_extension(path, "xmp") && !file_of(path).starts_with("._"))
                         add_sidecar(path, name, false);
                     }});
  }

  /// In a folder that has both, a sidecar is read with its photo.
  void add_sidecar(const std::string& path, const std::string& name, bool is_named) try {
    const std::string photo = sidecars_.photo_of(root_.empty() ? path : join(root_, name));
    if (!photo.empty() && (is_named || !root_.empty()))
      return add_photo(photo, join(folder_of(name), file_of(photo)), {path});
    if (!photo.empty() || (!is_named && video::is_named_like_a_clip(without_extension(path)))) return;
    if (is_named || !regions_in(path).value_or(std::vector<labels::Face>()).empty())
      throw InputError("not_found", with_cure("no one photo has this sidecar's name", Cure::name_root));
  } catch (const InputError& error) {
    fail({.path = path, .name = name}, error);
  }

  /// A photo that nobody has tagged gets no `faces`, so that the next command searches it.
  void add_photo(const std::string& path, const std::string& name, const std::vector<std::string>& sidecars) {
    if (!seen_.insert(canonical_path(path)).second) return;
    Record record{.path = path, .name = name};
    try {
      const image::Info photo =
          image::probe(read_file(path, image::max_file_bytes), std::numeric_limits<Index>::max());
      record.size = photo.size();
      Regions regions;
      for (const std::string& sidecar : sidecars) {
        if (!regions) regions = regions_in(sidecar);
      }
      if (!regions) regions = labels::read_xmp_faces(text_of(photo.xmp));
      if (regions) std::erase_if(*regions, [](const labels::Face& face) { return face.box.area() <= 0; });
      if (regions && !regions->empty()) {
        take_faces(record, *regions, from_regions(photo), photo.size());
        // People tag their friends, and not every face, so this is no ground for anonymising.
        record.search = "normal";
      }
    } catch (const InputError& error) {
      return fail(record, error);
    }
    visit_(record);
  }

  void fail(Record record, const InputError& error) const {
    const std::string_view cause = error.what();
    record.fail(error.code(), cause.starts_with(record.path + ": ")
                                  ? std::string(cause)
                                  : fmt::format("{}: {}", record.path, cause));
    visit_(record);
  }

  const std::string& root_;
  const std::function<void(const Record&)>& visit_;
  Sidecars sidecars_;
  std::set<std::string> seen_;
};

}  // namespace

void import_xmp(const std::vector<std::string>& inputs, const std::string& root,
                const std::function<void(const Record&)>& visit) {
  XmpImport import(root, visit);
  for (const std::string& input : inputs) import.add(input);
}

}  // namespace facemill::exchange
