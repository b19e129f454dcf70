#include "core/pixels/image.h"

#include <new>

#include "core/system/resources.h"

namespace facemill {

std::shared_ptr<void> allocate_host(std::size_t bytes) {
  // Huge pages spare a large block nearly all of its page faults.
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const bool large = bytes >= 2 * huge_page;
  const std::align_val_t alignment{large ? huge_page : 256};
  void* block = ::operator new(bytes, alignment);
  if (large) ask_for_huge_pages(block, bytes);
  return {block, [alignment](void* data) { ::operator delete(data, alignment); }};
}

Image Image::allocate(Size size, PixelFormat format) {
  Image image{.pixels = {.size = size, .format = format}};
  image.owner = allocate_host(image.pixels.bytes());
  image.pixels.data = image.owner.get();
  return image;
}

}  // namespace facemill
