#include "pipeline/faces/frame_work.h"

#include <algorithm>
#include <cmath>

#include "core/boxes.h"
#include "vision/detect/finder.h"
#include "vision/picture/crop.h"

namespace facemill::pipeline {
namespace {

std::vector<Item*> items_of(Tasks tasks) {
  std::vector<Item*> items;
  for (Task* task : tasks) items.push_back(&task->item);
  return items;
}

/// A frame as a player shows it, where that differs enough to matter to a detector. Its short side is
/// stretched, so that no detail is lost.
face::Scene in_square_pixels(Backend& backend, const Picture& frame, float pixel_aspect) {
  constexpr float harmless = 1.1F;
  constexpr float most_stretch = 4;  // A file that claims more is wrong.
  if (pixel_aspect < harmless && pixel_aspect > 1 / harmless) return {frame};
  const Size stored = frame.pixels.size;
  const auto stretched = [&](int side, float by) {
    return static_cast<int>(std::lround(static_cast<float>(side) * std::clamp(by, 1.F, most_stretch)));
  };
  const Size shown{stretched(stored.width, pixel_aspect), stretched(stored.height, 1 / pixel_aspect)};
  const picture::Crop crop{
      frame, onto(stored, frame_of(shown)), shown, ops::Filter::bicubic, {picture::Padding::Kind::edge}};
  return {picture::cut(backend, {&crop, 1}).front(), crop.to_crop};
}

}  // namespace

void search_frames(FaceTools& tools, Tasks frames) {
  const face::Search& search = tools.plan().options.search;
  for (const bool thorough : {true, false}) {
    std::vector<Task*> chosen;
    std::vector<face::Scene> scenes;
    for (Task* task : frames) {
      if (thorough != task->frame->tracking.is_key) continue;
      chosen.push_back(task);
      scenes.push_back(in_square_pixels(tools.backend(), task->item.source, task->frame->info.pixel_aspect));
      if (!task->item.record.faces) tools.note_search(task->item.record);
    }
    if (scenes.empty()) continue;
    thorough ? tools.search(scenes) : tools.finder().glance(scenes, search);
    const float threshold = search.min_score.value_or(tools.finder().first().output.min_score);
    for (std::size_t i = 0; i < scenes.size(); ++i) {
      tracking::Findings& findings =
          chosen[i]->frame->tracking.findings = {.is_thorough = thorough, .threshold = threshold};
      for (face::Face& face : scenes[i].faces)
        (thorough || face.score >= threshold ? findings.kept : findings.weak).push_back(std::move(face));
    }
  }
}

void examine_frames(FaceTools& tools, Tasks frames, const TrackPlan& plan) {
  if (plan.fit) {
    std::vector<std::vector<FaceRecord>> before;
    for (const Task* task : frames) before.push_back(task->item.record.faces.value());
    provide_faces(tools, items_of(frames), *plan.fit);
    for (std::size_t i = 0; i < frames.size(); ++i) {
      tracking::TrackedFrame& fitted = frames[i]->frame->tracking.fitted = {};
      for (std::size_t place = 0; place < before[i].size(); ++place) {
        const FaceRecord& face = frames[i]->item.record.faces->at(place);
        const std::vector<face::Landmark>& old = before[i][place].landmarks;
        const bool is_new = old.empty() || old.size() != face.landmarks.size() ||
                            old.front().point() != face.landmarks.front().point();
        if (is_new && face.track) fitted.push_back({*face.track, face});
      }
    }
  }
  std::vector<Task*> samples(frames.begin(), frames.end());
  std::erase_if(samples, [](const Task* task) { return !task->frame->tracking.sample; });
  if (samples.empty()) return;
  // The names go into the sample alone, since a track's name is decided from all of its samples.
  for (Task* task : samples) task->frame->tracking.sample = task->item.record;
  provide_faces(tools, items_of(samples), plan.sample.value());
  for (Task* task : samples) {
    Record& named = task->frame->tracking.sample.value();
    if (!task->item.record.failed()) std::swap(named, task->item.record);
  }
}

}  // namespace facemill::pipeline
