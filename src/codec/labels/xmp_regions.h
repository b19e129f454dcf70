// Faces in XMP, where photo managers keep them: the regions of the Metadata Working Group and of Microsoft.
#pragma once

#include <optional>

#include "codec/labels/labels.h"

namespace facemill::labels {

constexpr std::size_t max_xmp_bytes = std::size_t{64} << 20U;

// Boxes are in fractions of the picture as it is stored, before EXIF's turn. Both functions throw InputError.

/// Gives MWG's faces, or else Microsoft's, which programs leave stale. Gives nothing if the packet has
/// neither kind of list.
std::optional<std::vector<Face>> read_xmp_faces(std::string_view packet);

struct SidecarUpdate {
  std::string_view sidecar;   ///< What it holds now; empty for a new one.
  std::string_view embedded;  ///< The photo's own packet, whose faces and keywords a sidecar would hide.
  Size stored_size;
  std::vector<Face> faces;
};

struct Sidecar {
  std::string text;
  std::size_t disputed = 0;  ///< The faces that another program has given another name, which stays.
};

/// Replaces the regions and keywords that an earlier update has written, and keeps all else. A face that
/// another program has marked already gets no second region, unless that would be its first name.
Sidecar update_sidecar(const SidecarUpdate& update);

}  // namespace facemill::labels
