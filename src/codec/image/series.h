// Pictures that follow one another in a stream, as FFmpeg's image2pipe writes them.
#pragma once

#include "core/system/lookahead.h"

namespace facemill::image {

/// Takes the next JPEG, PNG, binary PNM, BMP or WebP, and waits for no byte beyond it. Of any other file, and
/// of one whose end cannot be found, it takes all that is left. Throws InputError if that is too much, or
/// several files.
Bytes take_picture(Lookahead& stream);

/// Takes all that is left. Throws InputError if that is too much.
Bytes take_rest(Lookahead& stream);

}  // namespace facemill::image
