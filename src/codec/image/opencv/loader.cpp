#include <fmt/format.h>

#include "codec/image/convert.h"
#include "codec/image/decode.h"
#include "codec/image/opencv/complaints.h"
#include "codec/image/opencv/module.h"
#include "codec/image/reading.h"
#include "core/system/module.h"

namespace facemill::image {

Image decode_with_opencv(ByteView file, const Info& info) {
  const Size size = info.stored_size;
  if (std::max(size.width, size.height) > 1'000'000 || size.area() > Index{1} << 30 ||
      file.size() > INT32_MAX) {
    throw InputError("too_large", "the picture is larger than OpenCV can read");
  }
  static const auto& module = *static_cast<const OpenCvModule*>(open_module("opencv"));
  Complaints complaints;
  const Image image = module.decode(file, info.pixel_format);
  complaints.check();
  if (!image.owner) throw_damaged(fmt::format("the {} cannot be decoded", name_of(info.format)));
  if (image.pixels.size != size) throw_damaged("its size is not the one that its header gives");
  return converted(image, info.pixel_format);
}

}  // namespace facemill::image
