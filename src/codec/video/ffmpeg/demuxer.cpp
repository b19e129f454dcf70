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

/// All that is read for finding the streams adds to the delay at the start.
constexpr std::int64_t longest_probe_of_a_pipe = AV_TIME_BASE;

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

Demuxer::Demuxer(const Source& source) : is_piped_(source.pipe != nullptr) {
  if (is_piped_ && source.pipe->log) {
    log_ = std::static_pointer_cast<SoundLog>(source.pipe->log);
    next_logged_ = 0;
    format_ = log_->description();
    container_names_ = log_->container();
    video_ = streams()[log_->video_stream()];
    return;
  }
  open(source);
  choose_video(source.path);
  if (!is_piped_) return;
  source.pipe->log = log_ = std::make_shared<SoundLog>(*format_, video_->index);
  if (!source.pipe->keeps_sound) log_.reset();
}

void Demuxer::open(const Source& source) {
  AVFormatContext* opened = allocated(avformat_alloc_context());
  if (source.pipe || source.read_at) opened->pb = io_.emplace(source).get();
  if (source.pipe) opened->max_analyze_duration = longest_probe_of_a_pipe;
  // A playlist named like a clip would otherwise open other files, or the network.
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", "file", 0);
  av_dict_set(&options, "format_whitelist", "mov,matroska,avi,mpegts,mpeg,mxf,asf,flv,nut,yuv4mpegpipe", 0);
  const int result =
      avformat_open_input(&opened, io_ ? "" : ("file:" + source.path).c_str(), nullptr, &options);
  av_dict_free(&options);
  format_.reset(opened);
  const int found = result < 0 ? 0 : avformat_find_stream_info(opened, nullptr);
  if (io_) io_->rethrow();
  if (result < 0)
    throw InputError(
        "not_a_video",
        "it is no MP4, MOV, 3GP, Matroska, WebM, AVI, MPEG, MXF, WMV, FLV, NUT or Y4M file, or it is cut "
        "short and lacks its index");
  if (found < 0) throw InputError("damaged", "its streams cannot be read: " + error_text(found));
  container_names_ = opened->iformat->name;
}

void Demuxer::forget_sound_before(std::int64_t stamp) const {
  if (log_) log_->forget_before(static_cast<double>(stamp) * av_q2d(video_->time_base));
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

bool Demuxer::holds_video() {
  const auto is_video = [&](const PacketPtr& packet) { return packet->stream_index == video_->index; };
  while (std::ranges::none_of(held_, is_video)) {
    PacketPtr packet(allocated(av_packet_alloc()));
    if (av_read_frame(format_.get(), packet.get()) < 0) return false;
    held_.push_back(std::move(packet));
  }
  return true;
}

int Demuxer::take(AVPacket& packet) {
  if (held_.empty()) return av_read_frame(format_.get(), &packet);
  av_packet_move_ref(&packet, held_.front().get());
  held_.pop_front();
  return 0;
}

bool Demuxer::read(AVPacket& packet) {
  av_packet_unref(&packet);
  if (next_logged_) return log_->read(*next_logged_, packet);
  reading = this;
  const int result = take(packet);
  reading = nullptr;
  if (io_) io_->rethrow();
  if (result < 0) {
    broke_off_ |= result != AVERROR_EOF || complained_;
    return false;
  }
  if (log_) log_->add(packet);
  end_of_packets_ = packet.pos + packet.size;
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

bool Demuxer::seek(std::int64_t stamp) {
  if (!is("mov") && !is("matroska")) return false;
  has_sought_ = true;
  return av_seek_frame(format_.get(), video_->index, stamp, AVSEEK_FLAG_BACKWARD) >= 0;
}

bool Demuxer::ended_early() const {
  if (broke_off_ || has_sought_) return broke_off_;
  if (is("mxf")) return video_packets_ < video_->duration;
  if (is("flv") || is("asf"))
    return format_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
           end_time_ + length_slack < static_cast<double>(format_->duration) / AV_TIME_BASE;
  if (is("mov")) return video_packets_ < avformat_index_get_entries_count(video_);
  if (is("mpegts")) {
    return size() % 188 != 0 && size() % 192 != 0 && size() % 204 != 0;
  }
  if (is("yuv4mpegpipe")) return end_of_packets_ < size();
  // An AVI counts ticks, and a frame may last for several.
  const std::int64_t ticks_a_frame = ceil_div(last_video_dts_ + 1, std::max<std::int64_t>(video_packets_, 1));
  return is("avi") && last_video_dts_ + ticks_a_frame < video_->nb_frames;
}

void Demuxer::listen(void* object, int level, const char* /*text*/, va_list /*values*/) {
  if (reading != nullptr && object == reading->format_.get() && level <= AV_LOG_ERROR)
    reading->complained_ = true;
}

}  // namespace facemill::video
