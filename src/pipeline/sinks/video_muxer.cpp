#include "pipeline/sinks/video_muxer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "pipeline/plan/tuning.h"

namespace facemill::pipeline {
namespace {

/// Keeps the samples of frames in a file.
class SampleStore {
 public:
  struct Stored {
    std::shared_ptr<const video::Frame> moment;  ///< It has the frame's time and colours, and a few pixels.
    Yuv layout;
    std::uint64_t offset = 0;
  };

  explicit SampleStore(File file) : file_(std::move(file)) {}

  Stored put(const video::Frame& frame) {
    Samples corner = frame.samples();
    corner.yuv.size = {1, 1};
    const Stored stored{frame.with(corner), frame.samples().yuv, end_};
    for (const Pixels& plane : stored.layout.planes) {
      file_.write({plane.row(0), plane.bytes()});
      end_ += plane.bytes();
    }
    ++count_;
    return stored;
  }

  std::shared_ptr<const video::Frame> take(const Stored& stored) {
    Samples samples{stored.layout};
    std::array<Bytes, 3> planes;
    std::uint64_t offset = stored.offset;
    for (std::size_t i = 0; i < planes.size(); offset += planes[i++].size()) {
      planes[i] = file_.read_range(offset, samples.yuv.planes[i].bytes());
      samples.yuv.planes[i].data = planes[i].data();
    }
    if (--count_ == 0) file_.cut(end_ = 0);
    return stored.moment->with(samples);
  }

 private:
  File file_;
  std::uint64_t end_ = 0;
  std::size_t count_ = 0;
};

class VideoMuxer final : public Muxer {
 public:
  VideoMuxer(const Sink& sink, MemoryBudget& encoders) : sink_(sink), encoders_(encoders) {}

  ~VideoMuxer() override {
    abandon_open_videos();
    for (const auto& [frame, draft] : finished_) OutputFiles::discard({draft});
  }

  void add(Task& frame) override {
    const Stopwatch::Lap lap(sink_.services().stats.write);
    Record& record = frame.item.record;
    if (record.failed() && !failed_frame_) {
      failed_frame_ = record.frame;
      abandon_open_videos();
    }
    std::erase_if(frame.drafts, [&](const Draft& part) {
      if (part.part_of == sink_.link() && !failed_frame_) write(record, part);
      return part.part_of == sink_.link();
    });
    for (const int track : frame.frame->ended_tracks) {
      if (auto ended = open_.extract(track)) finish(ended.mapped());
    }
  }

  void end() override {
    for (; !open_.empty(); open_.erase(open_.begin())) finish(open_.begin()->second);
  }

  void hand_over(Task& frame) override {
    const Record& record = frame.item.record;
    if (failed_frame_ && !frame.resumption.clip_goes_on)
      throw InputError("incomplete",
                       fmt::format("its video is not written, since frame {} failed", *failed_frame_));
    while (auto video = finished_.extract(record.frame.value()))
      frame.drafts.push_back(std::move(video.mapped()));
  }

 private:
  struct Video {
    Draft draft;  ///< It is not staged if the file is there already, and is to stay.
    video::WriterSettings settings;
    int last_frame = 0;
    MemoryBudget::Share memory;
    std::unique_ptr<video::Writer> writer;
    std::vector<SampleStore::Stored> waiting;
  };

  void write(Record& record, const Draft& part) {
    const std::optional<int> track = part.face ? record.find_face(*part.face)->track : std::nullopt;
    const auto [entry, is_new] = open_.try_emplace(track);
    Video& video = entry->second;
    OutputFiles& files = sink_.services().files;
    if (is_new) {
      video.draft = {.link = part.link, .output = part.output};
      if (files.look_ahead(video.draft, record)) files.stage(video.draft, {});
      video.settings = writer_settings(sink_, record, part.output.path);
      video.settings.path = video.draft.staged;
    }
    video.last_frame = record.frame.value();
    if (video.draft.staged.empty()) return;
    if (track && !video.memory)
      video.memory =
          encoders_.try_take(part.frame->samples().yuv.size.area() * tuning::encoder_bytes_per_pixel);
    if (!track || video.memory) return caught_up(video).write(*part.frame);
    if (!store_) store_.emplace(files.scratch_file());
    video.waiting.push_back(store_->put(*part.frame));
  }

  video::Writer& caught_up(Video& video) {
    if (!video.writer) video.writer = video::open_writer(video.settings);
    for (const SampleStore::Stored& frame : std::exchange(video.waiting, {}))
      video.writer->write(*store_->take(frame));
    return *video.writer;
  }

  void finish(Video& video) {
    Draft& draft = finished_.emplace(video.last_frame, video.draft)->second;
    if (draft.staged.empty()) return;
    caught_up(video).finish();
    draft.file_bytes = status_of(draft.staged).value_or(FileStatus{}).size;
  }

  void abandon_open_videos() {
    for (const auto& [track, video] : std::exchange(open_, {})) OutputFiles::discard({video.draft});
  }

  const Sink& sink_;
  MemoryBudget& encoders_;
  std::map<std::optional<int>, Video> open_;  ///< By track; the video of a whole clip has none.
  std::multimap<int, Draft> finished_;        ///< By their last frames.
  std::optional<SampleStore> store_;
  std::optional<int> failed_frame_;  ///< The first one. No video goes on after it.
};

}  // namespace

video::WriterSettings writer_settings(const Sink& sink, const Record& clip, const std::string& place) {
  const Plan& plan = sink.services().plan;
  video::WriterSettings made{.source = clip.path,
                             .container = std::string(video::container_of(place)),
                             .encoding = plan.clips.encoding,
                             .is_excerpt = sink.destination().per_face};
  made.encoding.keeps_date = plan.chain[sink.link()].keep.dates;
  made.encoding.tries_nvenc = sink.services().has_gpu;
  made.encoding.threads = made.is_excerpt ? 1 : plan.device.threads;  // A crowd has many tracks at once.
  return made;
}

std::unique_ptr<Muxer> mux_videos(const Sink& sink, MemoryBudget& encoders) {
  return std::make_unique<VideoMuxer>(sink, encoders);
}

}  // namespace facemill::pipeline
