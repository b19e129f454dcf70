#include "pipeline/sources/clip_inputs.h"

#include <utility>

namespace facemill::pipeline {

bool is_clip(const std::string& path) try {
  return video::is_named_like_a_clip(path) &&
         !image::format_of_content(File::to_read(path).read_range(0, image::signature_bytes));
} catch (const InputError&) {
  return true;  // Its reader will say what is wrong.
}

bool may_name_a_clip(std::string_view line) {
  constexpr std::string_view key = R"("path")";
  for (std::size_t at = line.find(key); at != std::string_view::npos; at = line.find(key, at + 1)) {
    const std::size_t start = line.find('"', at + key.size()) + 1;
    const std::string_view value = line.substr(start, line.find('"', start) - start);
    if (value.ends_with('\\') || video::is_named_like_a_clip(value)) return true;
  }
  return false;
}

void GivenFrames::add(const Record& frame) {
  if (clip_ && (clip_->item.record.path != frame.path || clip_->item.record.name != frame.name)) close();
  if (!clip_) {
    clip_ = std::make_unique<Task>();
    clip_->item.record = {.path = frame.path, .name = frame.name};
    clip_->origin.is_clip = true;
    clip_->origin.given_frames = std::make_shared<FrameRecords>();
  }
  clip_->origin.given_frames->add(frame);
  frames_ = frame.frames.value_or(0);
  latest_path_ = frame.path;
}

bool GivenFrames::tells_of_salvage(const Record& record) const {
  return record.path == latest_path_ && record.failed() && means_damage(record.error.code);
}

void GivenFrames::close() {
  if (clip_) visit_(std::exchange(clip_, nullptr));
}

}  // namespace facemill::pipeline
