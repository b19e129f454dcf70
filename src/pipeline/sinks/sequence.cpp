#include "pipeline/sinks/sequence.h"

#include <algorithm>

namespace facemill::pipeline {

Sequence::Sequence(const Sinks& sinks, OutputFiles& files, const Task& input)
    : files_(files), is_clip_(input.frame.has_value()), is_piped_(input.origin.clip.pipe != nullptr) {
  if (!is_clip_ && !input.item.record.frame) return;
  for (const std::unique_ptr<Sink>& sink : sinks) {
    if (std::unique_ptr<Muxer> muxer = sink ? sink->begin(input) : nullptr)
      muxers_.push_back(std::move(muxer));
  }
}

std::unique_ptr<Task> Sequence::add(std::unique_ptr<Task> frame) {
  const Record& record = frame->item.record;
  if (record.frame && !is_clip_)
    last_ = {.path = record.path, .member = record.member, .frame = record.frame};
  for (const std::unique_ptr<Muxer>& muxer : muxers_) muxer->add(*frame);
  if (is_piped_) {
    std::swap(frame, latest_);
    if (frame) frame->resumption.clip_goes_on = true;
    if (frame) hand_over(*frame);
    return frame;
  }
  const bool has_parts =
      std::ranges::any_of(frame->drafts, [](const Draft& draft) { return draft.part_of.has_value(); });
  if (!is_clip_ && !has_parts && !held_) return frame;
  if (!held_) held_.emplace(files_.scratch_file());
  held_->push(*frame);
  return nullptr;
}

void Sequence::end(std::optional<int> frames) {
  frames_ = frames;
  for (const std::unique_ptr<Muxer>& muxer : muxers_) muxer->end();
}

void Sequence::add_failure(const Task& failure) {
  if (!held_) held_.emplace(files_.scratch_file());
  held_->push(failure);
}

void Sequence::abandon() {
  muxers_.clear();
  if (latest_) OutputFiles::discard(std::exchange(latest_, nullptr)->drafts);
  while (held_ && !held_->empty()) OutputFiles::discard(held_->pop()->drafts);
}

std::unique_ptr<Task> Sequence::take() {
  const auto has_more = [&] { return held_ && !held_->empty(); };
  if (!latest_ && !has_more()) return nullptr;
  std::unique_ptr<Task> frame = latest_ ? std::move(latest_) : held_->pop();
  if (is_clip_) frame->resumption.clip_goes_on = has_more();
  if (is_clip_ && !is_piped_ && frame->item.record.frame) {
    frame->frame.emplace();
    frame->item.record.frames = frames_;
  }
  hand_over(*frame);
  return frame;
}

void Sequence::hand_over(Task& frame) {
  for (const std::unique_ptr<Muxer>& muxer : muxers_) {
    try {
      if (!frame.item.record.failed()) muxer->hand_over(frame);
    } catch (const InputError& error) {
      withdraw(frame, error);
    }
  }
}

void Sequence::published(const Task& frame) {
  for (const std::unique_ptr<Muxer>& muxer : muxers_) muxer->published(frame);
}

}  // namespace facemill::pipeline
