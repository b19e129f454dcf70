// Which XMP sidecar belongs to which photo, and where its regions lie in the upright picture.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "codec/image/decode.h"

namespace facemill::exchange {

/// Programs call a sidecar x.jpg.xmp, or x.xmp as Lightroom does. The short name is that of the raw file
/// where several photos have one stem.
class Sidecars {
 public:
  /// The photo's sidecars that exist, the one that counts first. `place` is the photo's path, or its twin
  /// below a folder that holds only sidecars.
  std::vector<std::string> existing(const std::string& photo, const std::string& place);
  /// The name that most programs look for.
  static std::string usual(const std::string& place);
  /// The photo of a sidecar that lies at this place; empty if there is none.
  std::string photo_of(const std::string& sidecar);

 private:
  /// The photo that has the short name; empty if there is none, or several might.
  std::string owner_of(std::string_view stem);

  std::string folder_ = "//";  ///< The last that was listed.
  std::multimap<std::string, std::string> photos_by_stem_;
};

/// Throws InputError, naming the file.
std::string read_sidecar(const std::string& path);

/// From the fractions of XMP's regions to the coordinates of a record.
Affine from_regions(const image::Info& photo);

}  // namespace facemill::exchange
