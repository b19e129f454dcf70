#include "pipeline/step/step.h"

#include <fmt/format.h>

#include "codec/image/colour.h"
#include "codec/image/decode.h"
#include "core/error.h"
#include "core/system/file.h"
#include "vision/picture/profiles.h"

namespace facemill::pipeline {

Picture Workbench::load_picture(const std::string& path) {
  Bytes profile;
  Picture loaded = backend_->upload(load_image(path, &profile));
  attach_profile(loaded, profile);
  return loaded;
}

Image Workbench::load_image(const std::string& path, Bytes* profile) {
  const Bytes file = read_file(path, image::max_file_bytes);
  note_input_(path);
  try {
    const image::Info info = image::probe(file, max_pixels_);
    if (profile != nullptr) *profile = info.metadata.profile;
    return image::decode(file, info);
  } catch (const InputError& error) {
    throw InputError(error.code(), fmt::format("{}: {}", path, error.what()));
  }
}

void Workbench::attach_profile(Picture& picture, ByteView profile) {
  if (!profile.empty()) shared<picture::Profiles>(*backend_).attach(picture, image::srgb_table(profile));
}

}  // namespace facemill::pipeline
