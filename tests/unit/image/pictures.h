// What the tests of src/codec/image share.
#pragma once

#include <cstring>

#include "codec/image/decode.h"
#include "codec/image/encode.h"
#include "core/error.h"
#include "core/system/file.h"
#include "support/support.h"

namespace facemill::image {

inline Bytes sample(const std::string& name) { return read_file(test::source_path("samples/" + name)); }

inline Image read(ByteView file) { return decode(file, probe(file)); }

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
