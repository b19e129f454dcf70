#include "pipeline/resume/intact.h"

#include "codec/image/decode.h"
#include "codec/video/clip.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/signals.h"
#include "engine/import/npy.h"

namespace facemill::pipeline {

bool has_hole(const std::string& path, std::uint64_t offset, std::uint64_t bytes) {
  constexpr std::size_t block = 4096;
  const Bytes data = File::to_read(path).read_range(offset, bytes);
  for (std::size_t at = (block - offset % block) % block; at + block <= data.size(); at += block) {
    if (text_of(data).substr(at, block).find_first_not_of('\0') == std::string_view::npos) return true;
  }
  return false;
}

bool is_whole_output(const std::string& path) try {
  constexpr Index any_size = std::numeric_limits<Index>::max();
  if (video::is_named_like_a_clip(path)) {
    const std::unique_ptr<video::Reader> reader = video::open_reader({path}, any_size, 1);
    while (reader->next()) stop_if_signalled();
    return true;
  }
  const Bytes file = read_file(path, image::max_file_bytes);
  if (has_extension(path, "npy")) {
    net::decode_npy(file, path);
  } else {
    if (const int frames = image::probe(file, any_size).frames; frames > 1)
      image::probe(file, any_size, frames - 1);
  }
  return true;
} catch (const InputError&) {
  return false;
}

bool is_remnant_of(const std::string& path, ByteView contents) try {
  const Bytes file = read_file(path, contents.size());
  const std::string_view written = text_of(file).substr(0, text_of(file).find_last_not_of('\0') + 1);
  return text_of(contents).starts_with(written);
} catch (const InputError&) {
  return false;
}

}  // namespace facemill::pipeline
