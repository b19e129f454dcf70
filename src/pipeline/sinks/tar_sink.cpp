// A WebDataset shard, a row of them with so many samples each, or one on stdout.
#include <utility>

#include "core/hash.h"
#include "pipeline/resume/tar_parts.h"
#include "pipeline/sinks/growing_file.h"
#include "pipeline/sinks/picture_sink.h"
#include "pipeline/sinks/registry.h"
#include "pipeline/sinks/video_sink.h"

namespace facemill::pipeline {
namespace {

/// Where a step joins an earlier one's tar, its own sink only drafts, and the earlier step's sink adds.
class TarSink final : public PictureSink {
 public:
  TarSink(const SinkServices& services, std::size_t link) : PictureSink(services, link) {
    if (destination().joins) return;
    if (destination().path == "-") {
      stdout_.widen_pipe();
      stream_.emplace(destination().compression, [this](ByteView bytes) { stdout_.write(bytes); });
      return;
    }
    // A part that is in the way is refused now, and not hours from now.
    for (std::size_t part = 1; has_parts() && exists(destination().path_of_part(part)); ++part)
      services.files.reserve(destination().path_of_part(part));
    open(0);
  }

  Growth add(Draft& draft) override {
    const std::string_view sample = sample_key(draft.output.member);
    const bool is_new = has_parts() && std::exchange(last_sample_, sample) != sample;
    // A part is closed only when the next has a sample, so none is empty.
    if (is_new && samples_ == (part_ + 1) * destination().max_samples) {
      finish();
      sync_file_system(destination().folder);
      open(part_ + 1);
    }
    samples_ += is_new ? 1 : 0;
    draft.output.path = destination().path_of_part(part_);
    const ByteView member = encoder_.member(draft.output.member, draft.bytes);
    stream_ ? stream_->write(member) : file_->append(member);
    return {member.size(), is_new ? 1U : 0U};
  }

  void resume(Growth checkpoint) override {
    samples_ = checkpoint.samples;
    last_sample_.clear();
    if (has_parts()) open(samples_ == 0 ? 0 : (samples_ - 1) / destination().max_samples);
    const std::vector<GrownPart> parts = parts_on_disk(destination());
    for (std::size_t part = 0; part < part_; ++part) checkpoint.bytes -= parts.at(part).size;
    file_->resume(checkpoint.bytes);
  }

  void finish() override {
    if (stream_) stream_->write(TarEncoder::trailer());
    if (stream_) stream_->finish();
    if (!file_) return;
    file_->append(TarEncoder::trailer());
    file_->finish();
  }

 private:
  void name(Draft& draft, const std::string& place) const override {
    draft.output.member = place;
    if (draft.listed) draft.key = hash_of(sample_key(place), link() + 1);
  }

  bool has_parts() const { return destination().max_samples != 0; }
  void open(std::size_t part) {
    file_.emplace(destination().path_of_part(part_ = part), services().files, link(),
                  destination().compression);
  }

  std::optional<GrowingFile> file_;
  File stdout_ = File::standard_output();
  std::optional<Compressor> stream_;  ///< It takes the place of the file on stdout.
  TarEncoder encoder_;
  std::size_t part_ = 0;
  std::uint64_t samples_ = 0;  ///< They are counted only where there are parts.
  std::string last_sample_;
};

}  // namespace

std::unique_ptr<Sink> open_tar_sink(const SinkServices& services, std::size_t link) {
  return with_videos(std::make_unique<TarSink>(services, link));
}

}  // namespace facemill::pipeline
