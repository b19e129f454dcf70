#include "pipeline/run/loader.h"

#include "engine/jpeg/codec.h"
#include "pipeline/sources/clip_frames.h"
#include "vision/picture/frames.h"

namespace facemill::pipeline {
namespace {

/// Takes an upright picture of the task's file.
void take_picture(Task& task, Picture picture, int reduction) {
  const image::Info& info = task.file.info;
  if (reduction == 1) {
    task.item.source = std::move(picture);
  } else {
    task.item.reduced =
        picture::SmallerCopy::of(std::move(picture), reduction, info.stored_size, info.orientation);
  }
}

}  // namespace

void Loader::load(Tasks tasks, bool decodes_jpegs) {
  std::vector<Task*> frames;
  std::vector<Task*> for_device;
  std::vector<Task*> for_host;
  for (Task* task : tasks) {
    SourceFile& file = task->file;
    file.decoded_on_device = false;
    task->item.source = {{.size = file.info.size(), .format = file.info.pixel_format}};
    const bool is_offered = decodes_jpegs && file.info.plain_jpeg && !file.is_decoded();
    (task->frame ? frames : is_offered ? for_device : for_host).push_back(task);
  }
  std::ranges::copy(decode_on_device(for_device), std::back_inserter(for_host));
  std::erase_if(for_host, [&](Task* task) { return !task->file.is_decoded() && !reader_.decode(*task); });

  const Stopwatch::Lap lap(stats_.upload);
  for (Task* task : for_host) {
    const SourceFile& file = task->file;
    if (file.needs_full_size) take_picture(*task, backend_.upload(file.decoded), 1);
    if (file.reduction > 1) take_picture(*task, backend_.upload(file.reduced), file.reduction);
  }
  load_frames(frames);

  for (Task* task : tasks) {
    Item& item = task->item;
    if (item.record.failed()) continue;
    workbench_.attach_profile(item.source, task->file.info.metadata.profile);
    if (item.reduced) workbench_.attach_profile(item.reduced->picture, task->file.info.metadata.profile);
    item.views = {{.picture = item.source, .is_source = true}};
  }
}

void Loader::load_frames(Tasks tasks) {
  std::vector<picture::StoredFrame> frames;
  std::vector<Item*> items;
  for (Task* task : tasks) {
    const ClipFrame& frame = task->frame.value();
    task->item.source = {{.size = frame.info.size(), .format = frame.info.pixel_format}};
    if (!frame.decoded) continue;
    const bool keeps_hdr = frame.is_rewritten && task->ticket.work == Work::steps;
    frames.push_back(stored(*frame.decoded, frame.info, keeps_hdr ? Hdr::keep : Hdr::tone_map));
    items.push_back(&task->item);
  }
  std::vector<Picture> pictures = picture::pictures_of(backend_, frames);
  for (std::size_t i = 0; i < items.size(); ++i) items[i]->source = std::move(pictures[i]);
}

std::vector<Task*> Loader::decode_on_device(Tasks tasks) {
  if (tasks.empty()) return {};
  std::vector<jpeg::PlainFile> files;
  std::vector<jpeg::Wanted> wanted;
  for (const Task* task : tasks) {
    const SourceFile& file = task->file;
    if (file.needs_full_size) wanted.push_back({files.size()});
    if (file.reduction > 1) wanted.push_back({files.size(), file.reduction});
    files.push_back({file.bytes, &file.info.plain_jpeg.value()});
  }

  const Stopwatch::Lap lap(stats_.device_decode);
  std::vector<std::optional<Picture>> pictures =
      decoding_.time([&] { return jpeg::decode(backend_, files, wanted); });
  std::vector<jpeg::Wanted> decoded;
  std::vector<picture::StoredPicture> stored;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    std::optional<Picture>& picture = pictures[i];
    SourceFile& file = tasks[wanted[i].file]->file;
    // A file's reduced picture comes last, and is given only if the whole one would be.
    file.decoded_on_device = picture.has_value();
    if (!picture) continue;
    decoded.push_back(wanted[i]);
    stored.push_back({std::move(*picture), file.info.orientation});
  }
  std::vector<Picture> upright = picture::upright(backend_, stored);
  for (std::size_t i = 0; i < decoded.size(); ++i)
    take_picture(*tasks[decoded[i].file], std::move(upright[i]), decoded[i].reduction);

  std::vector<Task*> left(tasks.begin(), tasks.end());
  std::erase_if(left, [](const Task* task) { return task->file.decoded_on_device; });
  return left;
}

}  // namespace facemill::pipeline
