// Decodes, encodes and patches baseline JPEGs in batches, as jobs. Each call takes a fixed number of
// launches, whatever the pictures' number and sizes, and blocks until it is done.
//
// All results are libjpeg-turbo's to the bit. Where that is in doubt, as in a damaged file, there is no
// result, and the caller turns to the host's codec. Such a file costs the others nothing.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/pixels/jpeg_coding.h"
#include "engine/runtime/backend.h"

namespace facemill::jpeg {

struct PlainFile {
  ByteView bytes;
  const JpegScan* scan = nullptr;  ///< What the probe said of them.
};

/// A picture that is wanted of one of the files.
struct Wanted {
  std::size_t file = 0;
  int reduction = 1;  ///< 1, 2 or 4. The sides are divided by it, and rounded up.
};

/// Gives u8 grey or RGB pictures, as they are stored: one for each that is `wanted`, or else for each file.
std::vector<std::optional<Picture>> decode(Backend& backend, std::span<const PlainFile> files,
                                           std::vector<Wanted> wanted = {});

/// Takes u8 grey or RGB pixels in the back end's memory.
std::vector<CodedScan> encode(Backend& backend, std::span<const Pixels> pictures, const JpegCoding& coding);

struct Edit {
  PlainFile source;     ///< It has no quantisation step of 0.
  int orientation = 1;  ///< The source's, as in EXIF.
  Pixels edited;        ///< The upright picture, in the format that `decode` gives.
  Pixels changed;       ///< One u8 channel of the same size, which is not 0 where the edit is.
  const HuffmanTables* codes = nullptr;  ///< For the new scan. If null, codes are fitted to it.
};

/// Encodes the MCUs anew that each edit touches, and keeps the source's coefficients in all others.
std::vector<std::optional<CodedScan>> patch(Backend& backend, std::span<const Edit> edits);

}  // namespace facemill::jpeg
