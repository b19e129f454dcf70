#include "image/zlib_stream.h"

#include <libdeflate.h>

#include <memory>

#include "core/image.h"

namespace facemill::image {

void append_deflated(Bytes& out, ByteView data) {
  thread_local const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  // The room for the worst case is left uninitialised, so that only the part used is ever touched.
  const std::size_t room = libdeflate_zlib_compress_bound(compressor.get(), data.size());
  const std::shared_ptr<void> scratch = allocate_host(room);
  const std::size_t size =
      libdeflate_zlib_compress(compressor.get(), data.data(), data.size(), scratch.get(), room);
  const auto* stream = static_cast<const std::uint8_t*>(scratch.get());
  constexpr std::size_t trailer_room = 64;
  out.reserve(out.size() + size + trailer_room);
  out.insert(out.end(), stream, stream + size);
}

Bytes inflated(ByteView stream, std::size_t max_bytes) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  for (std::size_t room = std::min(4 * stream.size() + 4096, max_bytes);;
       room = std::min(4 * room, max_bytes)) {
    Bytes data(room);
    std::size_t size = 0;
    const libdeflate_result result = libdeflate_zlib_decompress(decompressor.get(), stream.data(),
                                                                stream.size(), data.data(), room, &size);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE && room < max_bytes) continue;
    data.resize(result == LIBDEFLATE_SUCCESS ? size : 0);
    return data;
  }
}

}  // namespace facemill::image
