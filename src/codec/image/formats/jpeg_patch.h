// Changing part of a JPEG while the rest keeps its exact coefficients.
#pragma once

#include "codec/image/decode.h"
#include "core/pixels/jpeg.h"

namespace facemill::image {

/// True for any JPEG but CMYK, which is converted on reading, and those with tables that no encoder can use.
bool can_patch(ByteView source, const Info& info);

/// Requires `can_patch`.
McuGrid mcu_grid(ByteView source, const Info& info);

/// A copy of `source` in which the patch's MCUs are encoded anew, with the source's own quantisation and
/// subsampling. Nothing else of the file is carried over but `info.metadata` (as far as `keep` allows) and
/// the orientation, since the blocks stay as they are stored. Requires `can_patch`. Throws InputError, as
/// `decode` does.
Bytes patch_jpeg(ByteView source, const Info& info, const JpegPatch& patch, Keep keep);

// A back end can patch a plain JPEG's scan itself. With these two, that gives the same file.

/// The Huffman codes that the new scan must have, or null if they are to be fitted to it.
const HuffmanTables* codes_for_patch(const JpegScan& source);
Bytes with_patched_scan(ByteView source, const Info& info, const CodedScan& scan, Keep keep);

}  // namespace facemill::image
