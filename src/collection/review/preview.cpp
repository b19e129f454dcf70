#include "collection/review/preview.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <string>

#include "codec/image/decode.h"
#include "codec/image/encode.h"
#include "core/boxes.h"
#include "core/error.h"
#include "engine/cpu/open.h"
#include "pipeline/sources/given_faces.h"
#include "vision/picture/layer.h"

namespace facemill::review {

Bytes make_preview(const pipeline::LoadedPicture& picture, Record record, const Preview& preview) {
  const std::unique_ptr<Backend> backend = cpu::open_backend();
  pipeline::Workbench workbench(*backend, image::default_max_pixels, [](const std::string& /*path*/) {});
  const Size size = picture.image.pixels.size;
  pipeline::Item item{std::move(record), backend->upload(picture.image)};
  workbench.attach_profile(item.source, picture.profile);
  item.views = {{.picture = item.source, .is_source = true}};
  if (preview.step != nullptr) {
    pipeline::fit_to_picture(item.record, size);
    preview.step->start(workbench)->run(std::array{&item});
    if (item.record.failed()) throw InputError(item.record.error.code, item.record.error.message);
  }

  Box shown = frame_of(size);
  if (preview.face) {
    const float side = std::clamp(1.5F * longer_side(*preview.face), 4.F, 2 * longer_side(size));
    shown = {preview.face->centre().x - side / 2, preview.face->centre().y - side / 2, side, side};
  }
  const float fitting = static_cast<float>(preview.max_side) / longer_side(shown);
  const float scale = preview.face ? fitting : std::min(fitting, 1.F);
  const auto scaled = [&](float side) { return std::max(1, static_cast<int>(std::lround(side * scale))); };
  const Size result{scaled(shown.width), scaled(shown.height)};
  const Picture& source = item.views.front().picture;
  const picture::Rendering rendering{{source, onto(result, shown), ops::Filter::bilinear, ops::Border::skip},
                                     result,
                                     {source.pixels.format.has_alpha() ? 4 : 3},
                                     true};
  const Image image = backend->download(picture::render(*backend, {&rendering, 1})).front();
  return image::encode(image.pixels, {}, {image::Format::jpeg, preview.max_side > 1000 ? 92 : 80});
}

}  // namespace facemill::review
