#include "pipeline/sinks/video_muxer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/paths.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/step/time_span.h"

namespace facemill::pipeline {
namespace {

/// In seconds. Frames that have no records for longer than this split the videos of faces.
constexpr double longest_hole = 1;

std::string name_of_piece(std::string_view path, int piece) {
  const std::string_view extension = extension_of(path);
  return fmt::format("{}-{}.{}", path.substr(0, path.size() - extension.size() - 1), piece, extension);
}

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
  VideoMuxer(const PictureSink& sink, video::WriterSettings settings, double rate, MemoryBudget& encoders,
             std::vector<SideFile> side_files)
      : sink_(sink),
        settings_(std::move(settings)),
        rate_(rate),
        encoders_(encoders),
        side_files_(std::move(side_files)) {}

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
    if (settings_.is_excerpt && follows_a_hole(record)) end();
    std::erase_if(frame.drafts, [&](const Draft& part) {
      if (part.part_of == sink_.link() && !failed_frame_) write(record, part);
      return part.part_of == sink_.link();
    });
    for (auto video = open_.begin(); video != open_.end();) {
      const bool has_ended = video->first && video->second.last_frame != record.frame;
      if (has_ended) finish(video->first, video->second);
      video = has_ended ? open_.erase(video) : std::next(video);
    }
  }

  void end() override {
    for (; !open_.empty(); open_.erase(open_.begin())) finish(open_.begin()->first, open_.begin()->second);
  }

  void hand_over(Task& frame) override {
    Record& record = frame.item.record;
    if (failed_frame_ && !frame.resumption.clip_goes_on)
      throw InputError("incomplete",
                       fmt::format("its video is not written, since frame {} failed", *failed_frame_));
    drop_faces_of_short_pieces(frame);
    while (auto video = finished_.extract(record.frame.value())) {
      Draft& draft = frame.drafts.emplace_back(std::move(video.mapped()));
      const std::string place = draft.output.path;
      if (is_for_a_tar()) {
        draft.bytes = read_file(draft.staged);
        OutputFiles::discard({{.staged = std::exchange(draft.staged, {})}});
        draft.output.path = sink_.destination().path;
        sink_.name(draft, place);
      }
      sink_.add_side_files(frame, side_files_, place);
    }
  }

 private:
  struct Video {
    Draft draft;  ///< It is not staged if the file is there already, and is to stay.
    int first_frame = 0;
    int last_frame = 0;
    TimeSpan span;
    MemoryBudget::Share memory;
    std::unique_ptr<video::Writer> writer;
    std::vector<SampleStore::Stored> waiting;
  };

  bool is_for_a_tar() const { return sink_.destination().kind == Destination::Kind::tar; }

  /// Whether frames without records lie before this one, for longer than its neighbours could stand in.
  bool follows_a_hole(const Record& record) {
    const auto [frame, time] = std::exchange(previous_, {record.frame.value(), record.time.value_or(0)});
    return previous_.first > frame + 1 && previous_.second - time > std::max(longest_hole, 2 / rate_);
  }

  void write(Record& record, const Draft& part) {
    const std::optional<int> track = part.face ? record.find_face(*part.face)->track : std::nullopt;
    const auto [entry, is_new] = open_.try_emplace(track);
    Video& video = entry->second;
    OutputFiles& files = sink_.services().files;
    if (is_new) {
      video.draft = {.link = part.link, .output = part.output};
      if (track && pieces_.contains(*track))
        video.draft.output.path = name_of_piece(part.output.path, pieces_[*track] + 1);
      if (is_for_a_tar() || files.look_ahead(video.draft, record)) files.stage(video.draft, {});
      video.first_frame = record.frame.value();
    }
    video.span.add(record.time.value_or(0));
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
    if (!video.writer) {
      settings_.path = video.draft.staged;
      video.writer = video::open_writer(settings_);
    }
    for (const SampleStore::Stored& frame : std::exchange(video.waiting, {}))
      video.writer->write(*store_->take(frame));
    return *video.writer;
  }

  void finish(std::optional<int> track, Video& video) {
    if (track && video.span.is_shorter_than(sink_.services().plan.clips.min_length, rate_)) {
      short_pieces_[{*track, video.last_frame}] = video.first_frame;
      for (const SampleStore::Stored& frame : video.waiting) store_->take(frame);
      return OutputFiles::discard({video.draft});
    }
    if (track) ++pieces_[*track];
    Draft& draft = finished_.emplace(video.last_frame, video.draft)->second;
    if (draft.staged.empty()) return;
    caught_up(video).finish();
    draft.file_bytes = is_for_a_tar() ? 0 : status_of(draft.staged).value_or(FileStatus{}).size;
  }

  /// A face stays in its record if another step has written it.
  void drop_faces_of_short_pieces(Task& frame) const {
    Record& record = frame.item.record;
    if (short_pieces_.empty() || !record.faces) return;
    const std::size_t dropped = std::erase_if(*record.faces, [&](const FaceRecord& face) {
      const auto piece = short_pieces_.lower_bound({face.track.value_or(-1), record.frame.value()});
      const bool goes = piece != short_pieces_.end() && piece->first.first == face.track &&
                        piece->second <= record.frame && face.outputs.empty() &&
                        std::ranges::count(frame.drafts, face.id, &Draft::face) == 0;
      if (goes) record.dropped.push_back({.id = face.id, .reason = "too_short", .box = face.box});
      return goes;
    });
    if (dropped > 0 && record.faces->empty()) record.status = Status::no_face;
  }

  void abandon_open_videos() {
    for (const auto& [track, video] : std::exchange(open_, {})) OutputFiles::discard({video.draft});
  }

  const PictureSink& sink_;
  video::WriterSettings settings_;
  double rate_;
  MemoryBudget& encoders_;
  std::vector<SideFile> side_files_;
  std::map<std::optional<int>, Video> open_;         ///< By track; the video of a whole clip has none.
  std::multimap<int, Draft> finished_;               ///< By their last frames.
  std::map<int, int> pieces_;                        ///< How many videos each track has had.
  std::map<std::pair<int, int>, int> short_pieces_;  ///< Their first frames, by their tracks and last frames.
  std::pair<int, double> previous_;  ///< The number and the time of the frame that was added last.
  std::optional<SampleStore> store_;
  std::optional<int> failed_frame_;  ///< The first one. No video goes on after it.
};

class VideoStream final : public Muxer {
 public:
  VideoStream(const Sink& sink, video::WriterSettings settings) : sink_(sink) {
    stdout_.widen_pipe();
    settings.stream = [this](ByteView bytes) { stdout_.write(bytes); };
    writer_ = video::open_writer(settings);
  }

  void add(Task& frame) override {
    const Stopwatch::Lap lap(sink_.services().stats.write);
    const Record& record = frame.item.record;
    if (record.failed())
      throw InputError("incomplete", fmt::format("its video ends before frame {}: {}", record.frame.value(),
                                                 record.error.message));
    std::erase_if(frame.drafts, [&](const Draft& part) {
      if (part.part_of == sink_.link()) writer_->write(*part.frame);
      return part.part_of == sink_.link();
    });
  }

  void end() override { writer_->finish(); }

  void hand_over(Task& frame) override {
    if (frame.resumption.clip_goes_on) return;
    frame.drafts.push_back(
        {.link = sink_.link(), .output = {sink_.services().plan.chain[sink_.link()].name, "-"}});
  }

 private:
  const Sink& sink_;
  File stdout_ = File::standard_output();
  std::unique_ptr<video::Writer> writer_;
};

}  // namespace

std::unique_ptr<Muxer> mux_videos(const PictureSink& sink, video::WriterSettings settings, double rate,
                                  MemoryBudget& encoders, std::vector<SideFile> side_files) {
  return std::make_unique<VideoMuxer>(sink, std::move(settings), rate, encoders, std::move(side_files));
}

std::unique_ptr<Muxer> stream_video(const Sink& sink, video::WriterSettings settings) {
  return std::make_unique<VideoStream>(sink, std::move(settings));
}

}  // namespace facemill::pipeline
