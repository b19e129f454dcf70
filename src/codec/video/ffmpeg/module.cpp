#include "codec/video/ffmpeg/module.h"

#include "codec/video/ffmpeg/demuxer.h"
#include "codec/video/ffmpeg/reader.h"
#include "codec/video/ffmpeg/writer.h"
#include "core/system/messages.h"

namespace facemill {
namespace {

video::Messages program_messages;

void connect_program(video::Messages messages) {
  program_messages = messages;
  av_log_set_callback(video::Demuxer::listen);
}

}  // namespace

void notice(std::string_view text) { program_messages.notice(text); }
std::string with_cure(std::string_view cause, Cure cure) { return program_messages.with_cure(cause, cure); }

extern "C" [[gnu::visibility("default")]] const video::FfmpegModule facemill_ffmpeg{
    connect_program, video::make_reader, video::make_writer};

}  // namespace facemill
