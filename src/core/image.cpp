#include "core/image.h"

#include <new>

namespace facemill {

std::shared_ptr<void> allocate_host(std::size_t bytes) {
  constexpr std::align_val_t cache_line{64};
  return {::operator new(bytes, cache_line), [](void* data) { ::operator delete(data, cache_line); }};
}

Image Image::allocate(Size size, PixelFormat format) {
  Image image{.pixels = {.size = size, .format = format}};
  image.owner = allocate_host(image.pixels.bytes());
  image.pixels.data = image.owner.get();
  return image;
}

}  // namespace facemill
