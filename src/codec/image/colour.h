// From a picture's own colours to sRGB, which networks and tensors expect.
#pragma once

#include <memory>

#include "core/bytes.h"
#include "core/pixels/srgb_table.h"

namespace facemill::image {

/// The table for an RGB or grey ICC profile; look grey up as (v, v, v). Null for a profile that is empty,
/// unusable or sRGB in effect. The latest profiles are cached, and equal ones give the same pointer
/// meanwhile.
std::shared_ptr<const SrgbTable> srgb_table(ByteView profile);

}  // namespace facemill::image
