#include "pipeline/sources/clip_inputs.h"
#include "pipeline/sources/pipes.h"

#include <utility>

namespace facemill::pipeline {

bool is_clip(const Record& record) try {
  if (!record.member.empty()) return video::is_named_like_a_clip(record.member);
  if (record.time && is_pipe(record.path)) return true;
  return video::is_named_like_a_clip(record.path) &&
         !image::format_of_content(File::to_read(record.path).read_range(0, image::signature_bytes));
} catch (const InputError&) {
  return true;  // Its reader will say what is wrong.
}

video::Source clip_source(std::string name, const Blob& bytes) {
  const auto read_at = [bytes](std::uint64_t offset, std::span<std::uint8_t> buffer) {
    return bytes.read_at(offset, buffer);
  };
  return {std::move(name), read_at, bytes.size()};
}

bool may_name_a_clip(std::string_view line) {
  for (const std::string_view key : {R"("path")", R"("member")"}) {
    for (std::size_t at = line.find(key); at != std::string_view::npos; at = line.find(key, at + 1)) {
      const std::size_t start = line.find('"', at + key.size()) + 1;
      const std::string_view value = line.substr(start, line.find('"', start) - start);
      if (value.ends_with('\\') || video::is_named_like_a_clip(value)) return true;
    }
  }
  return line.find(R"("time")") != std::string_view::npos;
}

void GivenFrames::add(const Record& frame) {
  const auto is_of = [&](const Record& clip) {
    return std::tie(clip.path, clip.member, clip.name) == std::tie(frame.path, frame.member, frame.name);
  };
  if (clip_ && !is_of(clip_->item.record)) close();
  if (!clip_) {
    clip_ = std::make_unique<Task>();
    clip_->item.record = {.path = frame.path, .member = frame.member, .name = frame.name};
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
