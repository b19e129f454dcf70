#include "pipeline/sinks/video_sink.h"

#include <fmt/format.h>

#include <mutex>

#include "core/cure.h"
#include "core/system/messages.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/sinks/picture_sink.h"
#include "pipeline/sinks/video_muxer.h"

namespace facemill::pipeline {
namespace {

class VideoSink final : public Sink {
 public:
  explicit VideoSink(std::unique_ptr<PictureSink> stills)
      : Sink(stills->services(), stills->link()), stills_(std::move(stills)) {}

  Product::Form form_for(const Task& task, const View& view) const override {
    using enum Product::Form;
    if (!takes(task)) return stills_->form_for(task, view);
    return must_be_turned(task) ? upright_frame : view.is_source ? source_frame : frame;
  }

  void draft(Task& task, const Product& product, const std::set<std::string>& people) const override {
    if (!product.is_frame()) return stills_->draft(task, product, people);
    const Stopwatch::Lap lap(services().stats.encode);
    const std::optional<int> track = track_of(task.item.record, product.view);
    if (product.view.face && !track)
      throw InputError("bad_record", fmt::format("face {} has no track", *product.view.face));
    if (destination().per_face && !track) return;  // A frame without a face has been passed on whole.
    const std::shared_ptr<const video::Frame>& source = task.frame->decoded;
    Draft& draft = new_draft(task, product.view);
    draft.output.path = destination().place_video(task.item.record, track, *people.begin());
    draft.part_of = link();
    draft.frame = product.samples.owner ? source->with(product.samples) : source;
  }

  /// What cannot be written is refused now, before the long work.
  std::unique_ptr<Muxer> begin(const Task& input) const override {
    if (!takes(input)) return stills_->begin(input);
    const Plan& plan = services().plan;
    const Record& clip = input.item.record;
    const std::optional<int> track = destination().per_face ? std::optional(0) : std::nullopt;
    Draft draft{.link = link(), .output = {.path = destination().place_video(clip, track, {})}};
    if (!track && plan.clips.every != Every{})
      throw InputError("unwritable", with_cure("a video needs all of its frames", Cure::take_all_frames));
    const Destination::Kind kind = destination().kind;
    if (!track && kind != Destination::Kind::tar && kind != Destination::Kind::stream) {
      services().files.look_ahead(draft, clip);
      services().files.check({draft});
    }
    video::WriterSettings settings = writer_settings(input, draft.output.path);
    if (kind == Destination::Kind::stream && !video::can_stream(settings.container))
      throw InputError("unwritable",
                       with_cure("its container cannot be written to a pipe", Cure::name_stream_format));
    if (!settings.source.pipe) try_writing(settings);
    if (plan.sanitises() && input.frame->info.has_sound && plan.clips.encoding.sound != video::Sound::drop)
      notice(with_cure("the sound is kept, so voices and names can still be heard", Cure::silence));
    services().stats.meet(Subject::video);
    if (kind == Destination::Kind::stream) return stream_video(*this, std::move(settings));
    return mux_videos(*stills_, std::move(settings), plan.clips.rate_of(input.frame->info), encoder_memory_,
                      input.file.side_files);
  }

  void check(std::span<const Draft> drafts) const override { stills_->check(drafts); }
  Growth add(Draft& draft) override { return stills_->add(draft); }
  void resume(Growth checkpoint) override { stills_->resume(checkpoint); }
  void finish() override { stills_->finish(); }

 private:
  bool takes(const Task& task) const { return task.frame && destination().takes_video(task.item.record); }

  /// Whether a frame goes into its video upright, although its clip stores it otherwise.
  bool must_be_turned(const Task& task) const {
    return task.frame->info.orientation != 1 &&
           (destination().per_face ||
            !video::keeps_rotation(video::container_of(destination().place_video(task.item.record, {}, {}))));
  }

  /// The result lacks a `path`.
  video::WriterSettings writer_settings(const Task& clip, const std::string& place) const {
    const video::Info& info = clip.frame.value().info;
    const Plan& plan = services().plan;
    video::WriterSettings made{.source = clip.origin.clip,
                               .container = std::string(video::container_of(place)),
                               .encoding = plan.clips.encoding,
                               .is_excerpt = destination().per_face};
    if (plan.clips.every != Every{}) made.excerpt_rate = plan.clips.rate_of(info);
    video::Encoding& encoding = made.encoding;
    encoding.keeps_date = plan.chain[link()].keep.dates;
    encoding.threads = made.is_excerpt ? 1 : plan.device.threads;  // A crowd has many tracks at once.
    // NVENC's memory would come on top of a limit.
    if (encoding.encoder == video::Encoder::automatic && plan.device.gpu.max_memory != 0)
      encoding.encoder = video::Encoder::host;
    if (services().open_card && encoding.encoder != video::Encoder::host && !made.is_excerpt) {
      std::call_once(opens_card_, [&] { card_ = services().open_card(); });
      encoding.card = card_->traits().driver.context;
    }
    return made;
  }

  /// NVENC has a trial of its own when it is opened. That need not come so early where the host can stand in.
  void try_writing(video::WriterSettings settings) const {
    const Plan& plan = services().plan;
    settings.path = "/dev/null";
    if (settings.encoding.encoder == video::Encoder::automatic)
      settings.encoding.encoder = video::Encoder::host;
    const auto reading = plan.clips.salvages ? video::Reading::salvage : video::Reading::strict;
    video::open_writer(settings)->write(
        *video::open_reader(settings.source, plan.max_pixels, 1, {}, reading)->next());
  }

  std::unique_ptr<PictureSink> stills_;
  mutable std::once_flag opens_card_;
  mutable std::unique_ptr<Backend> card_;  ///< It keeps the context alive that NVENC works in.
  mutable MemoryBudget encoder_memory_{tuning::share_of(services().plan.max_memory, tuning::encoder_share)};
};

}  // namespace

std::unique_ptr<Sink> with_videos(std::unique_ptr<PictureSink> stills) {
  return std::make_unique<VideoSink>(std::move(stills));
}

}  // namespace facemill::pipeline
