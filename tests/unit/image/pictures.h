// What the tests of src/image share.
#pragma once

#include <cstring>

#include "core/error.h"
#include "core/file.h"
#include "image/decode.h"
#include "image/encode.h"
#include "support/support.h"

namespace facemill::image {

inline Bytes sample(const std::string& name) { return read_file(test::source_path("samples/" + name)); }

inline Image read(ByteView file) { return decode(file, probe(file)); }

/// `value(x, y, channel)` is in the type's own range.
template <class Value>
Image picture_of(Size size, PixelFormat format, const Value& value) {
  Image image = Image::allocate(size, format);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (int c = 0; c < format.channels; ++c)
        image.pixels.store(x, y, c, static_cast<float>(value(x, y, c)));
    }
  }
  return image;
}

inline bool same(const Pixels& a, const Pixels& b) {
  return a.size == b.size && a.format == b.format && std::memcmp(a.data, b.data, a.bytes()) == 0;
}

/// The code of the InputError that `action` throws, or "".
template <class Action>
std::string error_code(const Action& action) {
  try {
    action();
    return "";
  } catch (const InputError& error) {
    return error.code();
  }
}

}  // namespace facemill::image
