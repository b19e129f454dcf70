#include "codec/image/libraw/module.h"

#include <libraw/libraw.h>

#include <array>
#include <memory>
#include <new>

// LibRaw brings it where it has been built with OpenMP.
extern "C" [[gnu::weak]] void omp_set_num_threads(int count);

namespace facemill::image {
namespace {

struct Opened {
  std::unique_ptr<LibRaw> raw = std::make_unique<LibRaw>();  // It is too large for a stack.
  bool is_damaged = false;
  bool is_open = false;
  int flip = 0;

  explicit Opened(ByteView file) {
    raw->set_dataerror_handler([](void* flag, const char*, auto) { *static_cast<bool*>(flag) = true; },
                               &is_damaged);
    // LibRaw 0.20 only reads the bytes, but does not say so.
    is_open = succeeded(raw->open_buffer(const_cast<std::uint8_t*>(file.data()), file.size()));
    flip = raw->imgdata.sizes.flip;
    raw->imgdata.params.user_flip = 0;
  }

  bool succeeded(int result) const {
    if (result == LIBRAW_UNSUFFICIENT_MEMORY) throw std::bad_alloc();
    return result == LIBRAW_SUCCESS && !is_damaged;
  }
};

RawFile describe(ByteView file) {
  const Opened opened(file);
  const libraw_data_t& data = opened.raw->imgdata;
  const std::string make = data.idata.make;
  RawFile found{make.empty() ? "" : make + ' ' + data.idata.model, opened.is_open};
  if (!opened.is_open) return found;

  constexpr std::array orientations{1, 2, 4, 3, 5, 8, 6, 7};
  found.orientation = orientations.at(opened.flip & 7);
  // For a camera that it does not know, LibRaw leaves the colours unmixed.
  found.has_colours = data.idata.dng_version != 0 || data.idata.colors == 1 || data.color.rgb_cam[0][1] != 0;
  if (data.idata.xmpdata != nullptr)
    found.xmp.assign(data.idata.xmpdata, data.idata.xmpdata + data.idata.xmplen);
  if (opened.succeeded(opened.raw->unpack_thumb()) && data.thumbnail.tformat == LIBRAW_THUMBNAIL_JPEG)
    found.preview.assign(data.thumbnail.thumb, data.thumbnail.thumb + data.thumbnail.tlength);

  // Reading a damaged preview leaves an object of no further use.
  const Opened again(file);
  found.is_open = again.succeeded(again.raw->adjust_sizes_info_only());
  found.size = {again.raw->imgdata.sizes.iwidth, again.raw->imgdata.sizes.iheight};
  return found;
}

Image develop(ByteView file) {
  // Each of our threads develops a photo of its own.
  if (omp_set_num_threads != nullptr) omp_set_num_threads(1);
  const Opened opened(file);
  libraw_output_params_t& settings = opened.raw->imgdata.params;
  settings.use_camera_wb = 1;
  settings.gamm[0] = 1 / 2.4;  // These two are the curve of sRGB.
  settings.gamm[1] = 12.92;
  if (!opened.is_open || !opened.succeeded(opened.raw->unpack()) ||
      !opened.succeeded(opened.raw->dcraw_process()))
    return {};
  const std::shared_ptr<libraw_processed_image_t> made(opened.raw->dcraw_make_mem_image(),
                                                       LibRaw::dcraw_clear_mem);
  if (!made) throw std::bad_alloc();
  return {{made->data, {made->width, made->height}, {made->colors}}, made};
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const LibRawModule facemill_libraw{describe, develop};

}  // namespace facemill::image
