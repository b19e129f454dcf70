// Pictures or a video on stdout.
#include "pipeline/sinks/picture_sink.h"
#include "pipeline/sinks/registry.h"
#include "pipeline/sinks/video_sink.h"

namespace facemill::pipeline {
namespace {

class StdoutSink final : public PictureSink {
 public:
  using PictureSink::PictureSink;

  Growth add(Draft& draft) override {
    file_.write(draft.bytes);
    return {};
  }

 private:
  void name(Draft& /*draft*/, const std::string& /*place*/) const override {}

  File file_ = File::standard_output();
};

}  // namespace

std::unique_ptr<Sink> open_stdout_sink(const SinkServices& services, std::size_t link) {
  return with_videos(std::make_unique<StdoutSink>(services, link));
}

}  // namespace facemill::pipeline
