// Reading and writing clips. As with images, a message gives the cause, and the caller adds the file's name.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/error.h"
#include "core/pixels/yuv.h"
#include "core/system/driver.h"
#include "core/system/lines.h"

namespace facemill::video {

constexpr int max_frames = 10'000'000;

/// A clip that comes through a pipe, and so has only one reader.
struct Pipe {
  ByteSource bytes;
  bool keeps_sound = false;   ///< Whether a writer will want it.
  std::shared_ptr<void> log;  ///< The reader leaves here what writers need.
};

/// Where a clip's bytes are.
struct Source {
  std::string path;  ///< It is the file that is read, unless one of the others is set. Messages name it.
  std::function<std::size_t(std::uint64_t offset, std::span<std::uint8_t>)> read_at;
  std::uint64_t size = 0;  ///< Of what `read_at` has.
  std::shared_ptr<Pipe> pipe;
};

struct Info {
  Size stored_size;          ///< That of the first frame. Later ones are brought to it.
  int orientation = 1;       ///< As in EXIF.
  PixelFormat pixel_format;  ///< RGB, in 16 bits if the clip has more than 8.
  int transfer = 0;          ///< These two by the numbers of ITU-T H.273.
  int primaries = 0;
  bool interlaced = false;
  bool has_sound = false;
  double rate = 0;           ///< Frames a second, on average.
  int frames_announced = 0;  ///< A guess, from the headers.
  float pixel_aspect = 1;    ///< An upright pixel's width over its height.
  double start_time = 0;     ///< The time stamp, in seconds, from which the frames' times count.
  /// FFmpeg's names for the container, and for the codecs of the picture and of the first sound track.
  std::string container, codec, sound_codec;
  std::optional<int> stream;  ///< The index of the moving picture, where the file has other pictures too.

  Size size() const { return upright_size(stored_size, orientation); }
};

/// A picture as the decoder gave it. It never changes, so any thread may use it.
class Frame {
 public:
  Frame() = default;
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  virtual ~Frame() = default;

  /// From 0, in the order of display.
  virtual int number() const = 0;
  /// In seconds from the start of the file.
  virtual double time() const = 0;
  /// Of the host's memory.
  virtual std::size_t bytes() const = 0;

  virtual const Samples& samples() const = 0;
  /// A frame for the same moment, with samples of the same format and any size.
  virtual std::shared_ptr<const Frame> with(const Samples& samples) const = 0;
};

class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  virtual const Info& info() const = 0;
  /// Null at the end. Throws InputError, naming the frame, if the clip is cut or damaged and not salvaged.
  virtual std::shared_ptr<const Frame> next() = 0;
  /// The first error that salvaging has passed over.
  virtual const std::optional<InputError>& damage() const = 0;
  /// Jumps to the frame of this time, and calls it `number`. Null if the clip has no index that leads to it;
  /// the reader is then of no more use.
  virtual std::shared_ptr<const Frame> seek(int number, double time) = 0;
};

enum class Sound : std::uint8_t {
  automatic,  ///< A track is copied if the container takes it, and converted if not.
  copy,
  convert,
  drop,
};

enum class Encoder : std::uint8_t {
  automatic,  ///< NVENC, if there is a card and it passes a trial; otherwise the host.
  host,
  nvenc,
};

struct Encoding {
  std::string codec;  ///< Empty for the source's, or else the container's usual one.
  std::optional<int> crf;
  Sound sound = Sound::automatic;
  Encoder encoder = Encoder::automatic;
  void* card = nullptr;  ///< The CUDA context that NVENC is to work in.
  bool keeps_date = false;
  int threads = 1;
};

struct WriterSettings {
  Source source;  ///< The clip that the frames come from, and the sound.
  std::string path;
  std::function<void(ByteView)> stream;  ///< If it is set, it gets the video in place of `path`.
  std::string container;                 ///< From `container_of`.
  Encoding encoding;
  /// An excerpt's frames are upright and evenly spaced. It starts with the first and ends with the last.
  bool is_excerpt = false;
  double excerpt_rate = 0;  ///< Frames a second, if an excerpt is to have fewer than its source.
};

/// Writes one video stream and the source's sound, and nothing else of the source but how to show them.
/// A sound track that can be neither copied nor converted is left out, with a notice.
/// Throws InputError for what the container cannot hold, and FatalError if the disk fails.
class Writer {
 public:
  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  virtual ~Writer() = default;

  /// The first sets the size. Their samples are on the host.
  virtual void write(const Frame& frame) = 0;
  virtual void finish() = 0;
};

/// FFmpeg's name for the container that a path's extension stands for; empty if it is none of ours.
std::string_view container_of(std::string_view path);
inline bool is_named_like_a_clip(std::string_view path) { return !container_of(path).empty(); }

/// The usual extension of a clip that starts so; empty if it is none that we know.
std::string_view extension_of_content(ByteView start);

/// Whether a container can be written without seeking.
inline bool can_stream(std::string_view container) {
  return container == "mpegts" || container == "matroska" || container == "webm" || container == "nut" ||
         container == "yuv4mpegpipe" || container == "mp4" || container == "mov" || container == "flv";
}

/// Whether a container can tell players to turn its pictures. In the others they must be stored upright.
inline bool keeps_rotation(std::string_view container) {
  return container == "mp4" || container == "mov" || container == "3gp" || container == "3g2";
}

enum class Reading : std::uint8_t {
  strict,   ///< It stops at damage.
  salvage,  ///< It gives the frames that are whole, and goes on from the next key frame.
  check,    ///< It stops at damage too, but saves time at the cost of the samples, which are not to be used.
};

/// Decodes the first frame. Throws InputError. With a `card`, frames are its decoder's surfaces, to be copied
/// on that stream and dropped before the next is read; what the card cannot take is an InputError too.
std::unique_ptr<Reader> open_reader(const Source& source, Index max_pixels, int threads,
                                    DriverHandles card = {}, Reading reading = Reading::strict);
std::unique_ptr<Writer> open_writer(const WriterSettings& settings);

}  // namespace facemill::video
