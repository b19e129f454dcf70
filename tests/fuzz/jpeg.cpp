// Whatever the back ends' JPEG codec makes of a file, the host's makes too, and to the same bytes.
#include <cstdlib>
#include <cstring>

#include "codec/image/convert.h"
#include "codec/image/formats/jpeg_patch.h"
#include "core/error.h"
#include "engine/jpeg/codec.h"
#include "engine/runtime/reference.h"
#include "vision/picture/patches.h"

namespace facemill::image {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void compare_patching(Backend& backend, const jpeg::PlainFile& file, const Info& info) {
  const Picture edited = backend.allocate(info.size(), info.pixel_format);
  const Picture changed = backend.allocate(info.size(), {1});
  std::memset(edited.pixels.data, 90, edited.pixels.bytes());
  std::memset(changed.pixels.data, 0, changed.pixels.bytes());
  changed.pixels.row(0)[file.bytes.size() % changed.pixels.bytes()] = 1;
  const jpeg::Edit edit{file, info.orientation, edited.pixels, changed.pixels, codes_for_patch(*file.scan)};
  const std::optional<CodedScan> scan = jpeg::patch(backend, {&edit, 1}).front();
  if (!scan) return;
  const picture::Patching patching{edited, changed, mcu_grid(file.bytes, info)};
  require(with_patched_scan(file.bytes, info, *scan, {}) ==
          patch_jpeg(file.bytes, info, picture::cut_patches(backend, {&patching, 1}).front(), {}));
}

/// The host may throw only where the back end gave nothing, so an exception here is a failure.
void compare(const jpeg::PlainFile& file, const Info& info) {
  static ReferenceBackend backend;
  if (const std::optional<Picture> ours = jpeg::decode(backend, {&file, 1}).front(); ours) {
    const Image theirs = info.decoder.decode(file.bytes, info);
    require(theirs.pixels.bytes() == ours->pixels.bytes() &&
            std::memcmp(theirs.pixels.data, ours->pixels.data, theirs.pixels.bytes()) == 0);
  }
  if (can_patch(file.bytes, info)) compare_patching(backend, file, info);
}

}  // namespace
}  // namespace facemill::image

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace facemill;
  const ByteView file(data, size);
  if (image::format_of_content(file) != image::Format::jpeg) return 0;
  image::Info info;
  try {
    info = image::probe(file, Index{256} * 256);
  } catch (const InputError&) {
    return 0;
  }
  if (info.plain_jpeg) image::compare({file, &*info.plain_jpeg}, info);
  return 0;
}
