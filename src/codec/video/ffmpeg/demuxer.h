#pragma once

#include <cstdarg>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "codec/video/ffmpeg/byte_io.h"
#include "codec/video/ffmpeg/libav.h"
#include "codec/video/ffmpeg/sound_log.h"

namespace facemill::video {

/// Keeps a stream's time stamps rising where they start again, as in recordings that were joined.
class SteadyClock {
 public:
  std::int64_t next(std::int64_t stamp, std::int64_t duration);

 private:
  std::optional<std::int64_t> last_;
  std::int64_t last_duration_ = 1;
  std::int64_t shift_ = 0;
};

/// The packets of a clip in one of the allowed containers. Throws InputError.
///
/// The first demuxer of a pipe reads it. Later ones are the writers': they get only the sound that it has
/// passed.
class Demuxer {
 public:
  explicit Demuxer(const Source& source);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;
  ~Demuxer() = default;

  AVFormatContext& format() const { return *format_; }
  std::span<AVStream*> streams() const { return {format_->streams, format_->nb_streams}; }
  /// The moving picture, as opposed to cover art, stills and previews.
  AVStream& video() const { return *video_; }
  bool has_other_pictures() const { return has_other_pictures_; }
  /// The first of FFmpeg's names for it.
  std::string_view container() const {
    return std::string_view(container_names_).substr(0, container_names_.find(','));
  }
  bool is(std::string_view name) const { return container() == name; }
  /// Whether it is an MPEG transport or program stream. These begin at any moment, and have no index.
  bool is_broadcast() const { return is("mpegts") || is("mpeg"); }

  bool is_piped() const { return is_piped_; }
  /// Tells a pipe's reader that no writer needs the sound from before this time stamp of the video.
  void forget_sound_before(std::int64_t stamp) const;

  /// False at the end, or where the file cannot be read further.
  bool read(AVPacket& packet);
  /// Goes to the key frame before this time stamp of the video. False if the file has no index to trust.
  bool seek(std::int64_t stamp);
  /// Whether FFmpeg has passed over damage since this was last asked.
  bool take_complaint() { return std::exchange(complained_, false); }
  /// Whether `read` has taken the file's last byte. It may still have packets to give.
  bool is_exhausted() const { return avio_feof(format_->pb) != 0; }
  /// Once it is exhausted: whether one of the packets that it has yet to give is of the video.
  bool holds_video();
  /// Once `read` has ended: whether it did so before what the file announces.
  bool ended_early() const;

  /// For `av_log_set_callback`. Prints nothing: some demuxers tell of damage only there.
  static void listen(void* object, int level, const char* text, va_list values);

 private:
  void open(const Source& source);
  void choose_video(const std::string& path);
  int take(AVPacket& packet);
  std::int64_t size() const { return io_ ? static_cast<std::int64_t>(io_->size()) : avio_size(format_->pb); }

  bool is_piped_;
  std::optional<ByteIo> io_;
  FormatPtr format_;
  std::string container_names_;
  std::shared_ptr<SoundLog> log_;
  std::optional<std::uint64_t> next_logged_;  ///< It is set where the log is read, and not written.
  std::deque<PacketPtr> held_;                ///< What `holds_video` has taken from FFmpeg.
  std::int64_t end_of_packets_ = 0;           ///< In bytes.
  AVStream* video_ = nullptr;
  bool has_other_pictures_ = false;
  bool complained_ = false;
  bool has_sought_ = false;  ///< Its packets can then not be counted.
  bool broke_off_ = false;   ///< Reading has failed, or the file has ended within a packet.
  double end_time_ = 0;      ///< Of the latest packet of any stream, in seconds.
  std::int64_t video_packets_ = 0;
  std::int64_t last_video_dts_ = 0;
};

}  // namespace facemill::video
