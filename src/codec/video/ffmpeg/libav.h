// Owners for FFmpeg's objects, and what differs between its versions from 5.1 on.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/audio_fifo.h>
#include <libavutil/csp.h>
#include <libavutil/display.h>
#include <libavutil/imgutils.h>
#include <libavutil/mastering_display_metadata.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswresample/swresample.h>
#include <libswscale/swscale.h>
}

#include <array>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <string>

#include "core/bytes.h"

namespace facemill::video {

template <class T, void (*Free)(T**)>
struct Freeing {
  void operator()(T* object) const { Free(&object); }
};
using FramePtr = std::unique_ptr<AVFrame, Freeing<AVFrame, av_frame_free>>;
using PacketPtr = std::unique_ptr<AVPacket, Freeing<AVPacket, av_packet_free>>;
using CodecPtr = std::unique_ptr<AVCodecContext, Freeing<AVCodecContext, avcodec_free_context>>;

template <class T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

inline FramePtr new_frame() { return FramePtr(allocated(av_frame_alloc())); }
inline PacketPtr new_packet() { return PacketPtr(allocated(av_packet_alloc())); }

inline std::string error_text(int code) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(code, text.data(), text.size());
  return text.data();
}

inline void copy_tag(const AVDictionary* from, AVDictionary*& to, const char* key) {
  if (const AVDictionaryEntry* entry = av_dict_get(from, key, nullptr, 0))
    av_dict_set(&to, key, entry->value, 0);
}

#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100)

inline bool is_interlaced(const AVFrame& frame) { return (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0; }
inline bool is_top_field_first(const AVFrame& frame) {
  return (frame.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0;
}
inline std::int64_t duration_of(const AVFrame& frame) { return frame.duration; }

inline ByteView side_data(const AVStream& stream, AVPacketSideDataType type) {
  const AVCodecParameters& codec = *stream.codecpar;
  const AVPacketSideData* found =
      av_packet_side_data_get(codec.coded_side_data, codec.nb_coded_side_data, type);
  return found != nullptr ? ByteView(found->data, found->size) : ByteView();
}

inline void add_side_data(AVStream& stream, AVPacketSideDataType type, ByteView data) {
  AVCodecParameters& codec = *stream.codecpar;
  const AVPacketSideData* made = allocated(
      av_packet_side_data_new(&codec.coded_side_data, &codec.nb_coded_side_data, type, data.size(), 0));
  std::memcpy(made->data, data.data(), data.size());
}

#else

inline bool is_interlaced(const AVFrame& frame) { return frame.interlaced_frame != 0; }
inline bool is_top_field_first(const AVFrame& frame) { return frame.top_field_first != 0; }
inline std::int64_t duration_of(const AVFrame& frame) { return frame.pkt_duration; }

inline ByteView side_data(const AVStream& stream, AVPacketSideDataType type) {
  std::size_t size = 0;
  const std::uint8_t* data = av_stream_get_side_data(&stream, type, &size);
  return {data, size};
}

inline void add_side_data(AVStream& stream, AVPacketSideDataType type, ByteView data) {
  std::memcpy(allocated(av_stream_new_side_data(&stream, type, data.size())), data.data(), data.size());
}

#endif

/// Ends with AV_PIX_FMT_NONE.
inline const AVPixelFormat* formats_of(const AVCodec& codec) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100)
  const void* formats = nullptr;
  avcodec_get_supported_config(nullptr, &codec, AV_CODEC_CONFIG_PIX_FORMAT, 0, &formats, nullptr);
  return static_cast<const AVPixelFormat*>(formats);
#else
  return codec.pix_fmts;
#endif
}

}  // namespace facemill::video
