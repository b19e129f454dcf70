#include "codec/video/ffmpeg/sound_converter.h"

#include <algorithm>
#include <utility>

namespace facemill::video {
namespace {

constexpr int usual_sample_rate = 48'000;
constexpr std::int64_t bits_a_channel = 96'000;  // In a second.
/// In seconds. Time stamps jitter by less, and a listener notices no less.
constexpr double least_sound_gap = 0.04;

CodecPtr open_sound_decoder(const AVStream& source) {
  const AVCodec* codec = avcodec_find_decoder(source.codecpar->codec_id);
  if (codec == nullptr) return nullptr;
  CodecPtr decoder(allocated(avcodec_alloc_context3(codec)));
  avcodec_parameters_to_context(decoder.get(), source.codecpar);
  decoder->pkt_timebase = source.time_base;
  const bool works = avcodec_open2(decoder.get(), codec, nullptr) == 0 && decoder->sample_rate > 0 &&
                     decoder->ch_layout.nb_channels > 0;
  return works ? std::move(decoder) : nullptr;
}

CodecPtr open_sound_encoder(const Container& container, const Muxer& output, int rate, int channels) {
  const AVCodec* codec = avcodec_find_encoder_by_name(container.sound_encoder);
  if (codec == nullptr) return nullptr;
  CodecPtr encoder(allocated(avcodec_alloc_context3(codec)));
  encoder->sample_fmt = container.sample_format;
  encoder->sample_rate = rate;
  encoder->time_base = {1, rate};
  av_channel_layout_default(&encoder->ch_layout, channels);
  encoder->bit_rate = bits_a_channel * channels;
  encoder->flags |= AV_CODEC_FLAG_BITEXACT;
  if ((output.format().oformat->flags & AVFMT_GLOBALHEADER) != 0)
    encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  if (avcodec_open2(encoder.get(), codec, nullptr) < 0) return nullptr;
  const std::unique_ptr<AVCodecParameters, Freeing<AVCodecParameters, avcodec_parameters_free>> parameters(
      allocated(avcodec_parameters_alloc()));
  avcodec_parameters_from_context(parameters.get(), encoder.get());
  return output.would_take(*parameters, encoder->time_base) ? std::move(encoder) : nullptr;
}

}  // namespace

std::unique_ptr<SoundConverter> SoundConverter::open(const AVStream& source, const Container& container,
                                                     Muxer& output) {
  CodecPtr decoder = open_sound_decoder(source);
  if (!decoder) return nullptr;
  for (const int channels : {decoder->ch_layout.nb_channels, 2}) {
    for (const int rate : {decoder->sample_rate, usual_sample_rate}) {
      if (CodecPtr encoder = open_sound_encoder(container, output, rate, channels))
        return std::make_unique<SoundConverter>(std::move(decoder), std::move(encoder), output);
    }
  }
  return nullptr;
}

SoundConverter::SoundConverter(CodecPtr decoder, CodecPtr encoder, Muxer& output)
    : decoder_(std::move(decoder)),
      encoder_(std::move(encoder)),
      output_(output),
      stream_(output.add_stream(*encoder_)),
      queue_(allocated(av_audio_fifo_alloc(encoder_->sample_fmt, encoder_->ch_layout.nb_channels, 1))) {}

void SoundConverter::convert(const AVPacket& packet) { decode(&packet); }

void SoundConverter::finish() {
  decode(nullptr);
  if (swr_is_initialized(resampler_.get()) != 0) resample(nullptr);
  encode_queued(true);
  send(nullptr);
}

void SoundConverter::decode(const AVPacket* packet) {
  avcodec_send_packet(decoder_.get(), packet);
  const FramePtr frame = new_frame();
  while (avcodec_receive_frame(decoder_.get(), frame.get()) >= 0) {
    if (frame->pts != AV_NOPTS_VALUE) {
      // Samples follow one another, unless the source has a gap: then what comes after must stay in step.
      const std::int64_t start = av_rescale_q(frame->pts, decoder_->pkt_timebase, encoder_->time_base) -
                                 av_audio_fifo_size(queue_.get());
      if (!queue_start_ ||
          static_cast<double>(start - *queue_start_) > least_sound_gap * encoder_->sample_rate)
        queue_start_ = start;
    }
    if (frame->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)
      av_channel_layout_default(&frame->ch_layout, frame->ch_layout.nb_channels);
    resample(frame.get());
    encode_queued(false);
  }
}

FramePtr SoundConverter::empty_frame() const {
  FramePtr frame = new_frame();
  frame->format = encoder_->sample_fmt;
  frame->sample_rate = encoder_->sample_rate;
  output_.check(av_channel_layout_copy(&frame->ch_layout, &encoder_->ch_layout));
  return frame;
}

void SoundConverter::resample(const AVFrame* decoded) {
  const FramePtr frame = empty_frame();
  if (swr_convert_frame(resampler_.get(), frame.get(), decoded) < 0) {
    // A broadcast changes its channels between programmes. A closed resampler sets itself up anew.
    swr_close(resampler_.get());
    if (decoded == nullptr || swr_convert_frame(resampler_.get(), frame.get(), decoded) < 0) return;
  }
  output_.check(
      av_audio_fifo_write(queue_.get(), reinterpret_cast<void**>(frame->extended_data), frame->nb_samples));
}

void SoundConverter::encode_queued(bool last) {
  const int length = encoder_->frame_size > 0 ? encoder_->frame_size : 1024;  // PCM takes any.
  while (av_audio_fifo_size(queue_.get()) >= (last ? 1 : length)) {
    const FramePtr frame = empty_frame();
    frame->nb_samples = std::min(length, av_audio_fifo_size(queue_.get()));
    output_.check(av_frame_get_buffer(frame.get(), 0));
    av_audio_fifo_read(queue_.get(), reinterpret_cast<void**>(frame->extended_data), frame->nb_samples);
    frame->pts = queue_start_.value_or(0);
    queue_start_ = frame->pts + frame->nb_samples;
    send(frame.get());
  }
}

void SoundConverter::send(const AVFrame* frame) {
  output_.check(
      encode(*encoder_, frame, [&](AVPacket& packet) { output_.put(packet, encoder_->time_base, stream_); }));
}

}  // namespace facemill::video
