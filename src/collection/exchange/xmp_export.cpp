#include "collection/exchange/xmp_export.h"

#include <fmt/format.h>

#include "codec/labels/xmp_regions.h"
#include "core/boxes.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "core/system/publish.h"
#include "pipeline/records/redaction.h"
#include "pipeline/sources/given_faces.h"

namespace facemill::exchange {
namespace {

std::vector<labels::Face> regions_of(const Record& record, const image::Info& photo) {
  std::vector<labels::Face> regions;
  for (const FaceRecord& face : record.faces.value()) {
    std::vector<Point> corners = corners_of(face.box, from_regions(photo).inverse());
    for (Point& corner : corners) corner = {std::clamp(corner.x, 0.F, 1.F), std::clamp(corner.y, 0.F, 1.F)};
    if (const Box box = bounds_of(corners); box.area() > 0)
      regions.push_back({.box = box, .person = is_group_number(face.person) ? "" : face.person});
  }
  return regions;
}

}  // namespace

void XmpExporter::add(Record record) {
  if (!record.member.empty() || record.time || record.page() > 0)
    throw InputError("unsupported",
                     "a sidecar is of a photo, and not of a tar's member, a clip or a later page");
  if (!record.faces) return;
  const image::Info photo =
      image::probe(read_file(record.path, image::max_file_bytes), std::numeric_limits<Index>::max());
  pipeline::fit_to_picture(record, photo.size());
  if (record.redacted && !originals_) record = without_hidden_identities(std::move(record));

  const std::string place = folder_.empty() ? record.path : join(folder_, record.name);
  if (!folder_.empty() && photos_by_place_.try_emplace(place, record.path).first->second != record.path)
    throw InputError("duplicate", fmt::format("an earlier photo is called {} too", record.name));
  std::vector<std::string> paths = sidecars_.existing(record.path, place);
  const std::vector<labels::Face> regions = regions_of(record, photo);
  if (paths.empty() && regions.empty()) return;
  // A new sidecar in another folder starts as a copy of the photo's own.
  const std::vector<std::string> bases = paths.empty() ? sidecars_.existing(record.path, record.path) : paths;
  if (paths.empty()) paths = {Sidecars::usual(place)};

  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::string before = bases.empty() ? "" : read_sidecar(bases[i]);
    const bool is_there = exists(paths[i]);
    try {
      const labels::Sidecar after = labels::update_sidecar(
          {before, text_of(photo.xmp), upright_size(photo.stored_size, photo.built_in_orientation), regions});
      if (i == 0) counts_.disputed += after.disputed;
      if (is_there && after.text == before) continue;
      publish_file(is_there ? canonical_path(paths[i]) : paths[i], bytes_of(after.text), Replace{is_there});
      ++counts_.sidecars;
    } catch (const InputError& error) {
      throw InputError(error.code(),
                       fmt::format("{}: {}", bases.empty() ? "its own XMP" : bases[i], error.what()));
    } catch (const FatalError& error) {
      // One folder of a library may be read-only.
      throw InputError("unwritable", error.what());
    }
  }
  counts_.faces += regions.size();
  counts_.named +=
      std::ranges::count_if(regions, [](const labels::Face& face) { return !face.person.empty(); });
}

}  // namespace facemill::exchange
