// A file for each picture, or a video for each clip.
#include "pipeline/sinks/picture_sink.h"
#include "pipeline/sinks/registry.h"
#include "pipeline/sinks/video_sink.h"

namespace facemill::pipeline {
namespace {

class FileSink final : public PictureSink {
 public:
  using PictureSink::PictureSink;

  void store(Draft& draft, const Record& record, const std::function<Bytes()>& contents) const override {
    if (!services().files.look_ahead(draft, record)) return;
    const Bytes bytes = contents();
    const Stopwatch::Lap lap(services().stats.write);
    services().files.stage(draft, bytes);
  }

 private:
  void name(Draft& draft, const std::string& place) const override { draft.output.path = place; }
};

}  // namespace

std::unique_ptr<Sink> open_file_sink(const SinkServices& services, std::size_t link) {
  return with_videos(std::make_unique<FileSink>(services, link));
}

}  // namespace facemill::pipeline
