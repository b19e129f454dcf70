#include "codec/video/ffmpeg/demuxer.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/cure.h"
#include "core/data_type.h"
#include "core/error.h"
#include "core/system/messages.h"

namespace facemill::video {
namespace {

thread_local Demuxer* reading = nullptr;

/// A motion photo has a track of so many stills at most.
constexpr double most_stills = 5;
/// Previews and depth maps are narrower than this, which is the width of the smallest cameras.
constexpr int least_camera_side = 640;
/// In seconds: how much longer than its packets a whole file may say that it is.
constexpr double length_slack = 0.5;

std::int64_t pixels_of(const AVStream* stream) {
  return std::int64_t{stream->codecpar->width} * stream->codecpar->height;
}

/// From the headers. It is 0 if they do not tell.
double announced_frames(const AVStream& stream, const AVFormatContext& file) {
  if (stream.nb_frames > 0) return static_cast<double>(stream.nb_frames);
  if (stream.avg_frame_rate.num <= 0 || file.duration <= 0) return 0;
  return av_q2d(stream.avg_frame_rate) * static_cast<double>(file.duration) / AV_TIME_BASE;
}

}  // namespace

std::int64_t SteadyClock::next(std::int64_t stamp, std::int64_t duration) {
  const std::int64_t due = last_ ? *last_ + last_duration_ : 0;
  if (stamp == AV_NOPTS_VALUE) stamp = due - shift_;
  // A stamp that only repeats or jitters must not move all that follow.
  if (last_ && stamp + shift_ < *last_ - 8 * last_duration_) shift_ = due - stamp;
  last_ = last_ ? std::max(stamp + shift_, *last_ + 1) : stamp;
  last_duration_ = std::max<std::int64_t>(duration, 1);
  return *last_;
}

Demuxer::Demuxer(const std::string& path) {
  // A playlist named like a clip would otherwise open other files, or the network.
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", "file", 0);
  av_dict_set(&options, "format_whitelist", "mov,matroska,avi,mpegts,mpeg,mxf,asf,flv", 0);
  AVFormatContext* opened = nullptr;
  const int result = avformat_open_input(&opened, ("file:" + path).c_str(), nullptr, &options);
  av_dict_free(&options);
  format_.reset(opened);
  if (result < 0)
    throw InputError("not_a_video",
                     "it is no MP4, MOV, 3GP, Matroska, WebM, AVI, MPEG, MXF, WMV or FLV file, or it is cut "
                     "short and lacks its index");
  if (const int found = avformat_find_stream_info(opened, nullptr); found < 0)
    throw InputError("damaged", "its streams cannot be read: " + error_text(found));
  choose_video(path);
}

void Demuxer::choose_video(const std::string& path) {
  std::vector<AVStream*> pictures;
  double most_frames = 0;
  for (AVStream* stream : streams()) {
    const bool is_cover = (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_VIDEO || is_cover) continue;
    pictures.push_back(stream);
    most_frames = std::max(most_frames, announced_frames(*stream, *format_));
  }
  if (pictures.empty()) throw InputError("not_a_video", "it has no video stream");
  has_other_pictures_ = pictures.size() > 1;

  std::erase_if(pictures, [&](const AVStream* stream) {
    const double frames = announced_frames(*stream, *format_);
    return frames > 0 && frames <= most_stills && 2 * frames < most_frames;
  });
  video_ = *std::ranges::max_element(pictures, {}, pixels_of);
  for (const AVStream* other : pictures) {
    // A broadcast lists programmes of which it carries nothing.
    if (other == video_ || pixels_of(other) == 0) continue;
    const auto [width, height] = std::pair(other->codecpar->width, other->codecpar->height);
    if (std::max(width, height) >= least_camera_side || 4 * pixels_of(other) > pixels_of(video_))
      throw InputError(
          "unsupported",
          with_cure("it has several video tracks, as a camera with two lenses writes", Cure::split_streams));
    notice(fmt::format("{}: its preview track of {}x{} pixels is left out", path, width, height));
  }
}

bool Demuxer::read(AVPacket& packet) {
  av_packet_unref(&packet);
  reading = this;
  const int result = av_read_frame(format_.get(), &packet);
  reading = nullptr;
  if (result < 0) {
    broke_off_ |= result != AVERROR_EOF || complained_;
    return false;
  }
  // Transport streams flag every joint as corrupt.
  broke_off_ |= (packet.flags & AV_PKT_FLAG_CORRUPT) != 0 && !is("mpegts") && is_exhausted();
  if (packet.dts != AV_NOPTS_VALUE) {
    const double unit = av_q2d(streams()[packet.stream_index]->time_base);
    const double start = static_cast<double>(std::max(packet.dts, packet.pts));
    end_time_ = std::max(end_time_, (start + static_cast<double>(packet.duration)) * unit);
  }
  if (packet.stream_index == video_->index) {
    ++video_packets_;
    last_video_dts_ = packet.dts;
  }
  return true;
}

bool Demuxer::ended_early() const {
  if (broke_off_) return true;
  if (is("mxf")) return video_packets_ < video_->duration;
  if (is("flv") || is("asf"))
    return format_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
           end_time_ + length_slack < static_cast<double>(format_->duration) / AV_TIME_BASE;
  if (is("mov")) return video_packets_ < avformat_index_get_entries_count(video_);
  if (is("mpegts")) {
    const std::int64_t size = avio_size(format_->pb);
    return size % 188 != 0 && size % 192 != 0 && size % 204 != 0;
  }
  // An AVI counts ticks, and a frame may last for several.
  const std::int64_t ticks_a_frame = ceil_div(last_video_dts_ + 1, std::max<std::int64_t>(video_packets_, 1));
  return is("avi") && last_video_dts_ + ticks_a_frame < video_->nb_frames;
}

void Demuxer::listen(void* object, int level, const char* /*text*/, va_list /*values*/) {
  if (reading != nullptr && object == reading->format_.get() && level <= AV_LOG_ERROR)
    reading->complained_ = true;
}

}  // namespace facemill::video
