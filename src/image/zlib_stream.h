// zlib streams, by libdeflate.
#pragma once

#include "core/files.h"

namespace facemill::image {

/// Compresses `data` at the fastest setting, onto the end of `out`.
void append_deflated(Bytes& out, ByteView data);

/// Empty if `stream` is damaged, or would give more than `max_bytes`.
Bytes inflated(ByteView stream, std::size_t max_bytes);

}  // namespace facemill::image
