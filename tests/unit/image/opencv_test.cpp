// Each decoder of our own is there for files that OpenCV gets wrong. A failure here means that one can go.
#include <cstring>

#include "codec/image/decode.h"
#include "core/error.h"
#include "core/system/file.h"
#include "support/support.h"

namespace facemill::image {
namespace {

bool opencv_gives(const Image& right, const Bytes& file, const Info& info) {
  try {
    return std::memcmp(decode_with_opencv(file, info).pixels.data, right.pixels.data, right.pixels.bytes()) ==
           0;
  } catch (const InputError&) {
    return false;
  }
}

TEST_CASE("OpenCV gets wrong each kind of file that it is not given") {
  for (const std::string name : {"animated.webp", "cmyk.jpg", "cmyk.tif", "grey-alpha.tif", "keyed-grey.png",
                                 "masks.bmp", "raw-tiles.tif", "rgba.tif", "turned.tif"}) {
    CAPTURE(name);
    const Bytes file = read_file(test::source_path("tests/fixtures/not-for-opencv/" + name));
    const Info info = probe(file);
    CHECK(info.decoder.name != "opencv");
    CHECK(!opencv_gives(info.decoder.decode(file, info), file, info));
  }
}

}  // namespace
}  // namespace facemill::image
