#include <gif_lib.h>

#include <algorithm>
#include <array>

#include "codec/image/formats/codecs.h"
#include "codec/image/reading.h"

namespace facemill::image {
namespace {

struct Region {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// giflib on memory, a record at a time.
class GifReader {
 public:
  /// Stops before the first frame's pixels.
  explicit GifReader(ByteView file) : unread_(file) {
    int error = 0;
    gif_.reset(DGifOpen(this, read, &error));
    if (!gif_) fail(error);
    if (!find_frame()) throw_damaged("the GIF has no frame");
  }

  /// The screen, grown to hold the first frame as browsers grow it.
  Size size() const {
    const GifImageDesc& frame = gif_->Image;
    return {std::max(gif_->SWidth, frame.Left + frame.Width),
            std::max(gif_->SHeight, frame.Top + frame.Height)};
  }
  bool has_transparency() const { return control_.TransparentColor != NO_TRANSPARENT_COLOR; }

  /// Checks that the rest of the file is whole.
  int count_frames() {
    int frames = 0;
    for (bool more = true; more; more = record_follows() && find_frame()) {
      ++frames;
      int code_size = 0;
      GifByteType* block = nullptr;
      check(DGifGetCode(gif_.get(), &code_size, &block));
      while (block != nullptr) check(DGifGetCodeNext(gif_.get(), &block));
    }
    return frames;
  }

  /// Plays the animation up to frame `wanted`.
  void read_into(const Pixels& canvas, int wanted) {
    const int background = has_transparency() ? control_.TransparentColor : gif_->SBackGroundColor;
    const Colour empty = colour_of(background);
    const auto clear = [&](const Region& region) {
      for (int y = region.y; y < region.y + region.height; ++y) {
        for (int x = region.x; x < region.x + region.width; ++x) put(canvas, x, y, empty);
      }
    };
    clear({0, 0, canvas.size.width, canvas.size.height});
    for (int frame = 0; frame < wanted; ++frame) {
      const int disposal = control_.DisposalMode;
      const Bytes before =
          disposal == DISPOSE_PREVIOUS ? Bytes(canvas.row(0), canvas.row(0) + canvas.bytes()) : Bytes();
      const Region drawn = draw_frame(canvas);
      if (disposal == DISPOSE_BACKGROUND) clear(drawn);
      std::copy(before.begin(), before.end(), canvas.row(0));
      if (!find_frame()) throw_damaged("the GIF ends early");
    }
    draw_frame(canvas);
  }

 private:
  using Colour = std::array<std::uint8_t, 4>;

  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int read(GifFileType* gif, GifByteType* out, int wanted) {
    ByteView& unread = static_cast<GifReader*>(gif->UserData)->unread_;
    const std::size_t count = std::min<std::size_t>(wanted, unread.size());
    std::copy_n(unread.begin(), count, out);
    unread = unread.subspan(count);
    return static_cast<int>(count);
  }

  [[noreturn]] void fail(int error) const {
    if (unread_.empty()) throw_truncated();
    const char* message = GifErrorString(error);
    throw_damaged(message != nullptr ? message : "the GIF cannot be decoded");
  }

  void check(int status) const {
    if (status != GIF_OK) fail(gif_->Error);
  }

  /// Many encoders leave out the trailer, or put junk in its place.
  bool record_follows() const { return has_text(unread_, 0, ",") || has_text(unread_, 0, "!"); }

  /// False at the end of the file.
  bool find_frame() {
    control_ = {.TransparentColor = NO_TRANSPARENT_COLOR};
    while (true) {
      GifRecordType type = UNDEFINED_RECORD_TYPE;
      check(DGifGetRecordType(gif_.get(), &type));
      if (type == TERMINATE_RECORD_TYPE) return false;
      if (type == IMAGE_DESC_RECORD_TYPE) break;
      read_extension();
    }
    check(DGifGetImageHeader(gif_.get()));
    return true;
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif_.get(), &code, &block));
    GraphicsControlBlock control{};
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      control_ = control;
    }
    while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
  }

  Colour colour_of(int index) const {
    const ColorMapObject* palette = gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
    if (palette == nullptr) throw_damaged("the GIF has no palette");
    const GifColorType colour = index < palette->ColorCount ? palette->Colors[index] : GifColorType{};
    return {colour.Red, colour.Green, colour.Blue,
            static_cast<std::uint8_t>(index == control_.TransparentColor ? 0 : 255)};
  }

  static void put(const Pixels& canvas, int x, int y, const Colour& colour) {
    std::copy_n(colour.data(), canvas.format.channels, canvas.row(0) + canvas.index(x, y));
  }

  /// Returns the part of the canvas that the frame lies on.
  Region draw_frame(const Pixels& canvas) {
    const GifImageDesc& frame = gif_->Image;
    if (frame.Width < 1 || frame.Height < 1) throw_damaged("a frame of the GIF is empty");
    const Region region{frame.Left, frame.Top, std::min(frame.Width, canvas.size.width - frame.Left),
                        std::min(frame.Height, canvas.size.height - frame.Top)};
    Bytes indices(frame.Width);
    const auto draw_rows = [&](int first, int step) {
      for (int y = first; y < frame.Height; y += step) {
        check(DGifGetLine(gif_.get(), indices.data(), frame.Width));
        for (int x = 0; x < region.width && y < region.height; ++x) {
          if (indices[x] != control_.TransparentColor)
            put(canvas, region.x + x, region.y + y, colour_of(indices[x]));
        }
      }
    };
    draw_rows(0, frame.Interlace ? 8 : 1);
    for (int first = 4; first > 0 && frame.Interlace; first /= 2) draw_rows(first, 2 * first);
    return region;
  }

  ByteView unread_;
  std::unique_ptr<GifFileType, Close> gif_;
  GraphicsControlBlock control_{};  ///< Of the current frame.
};

Image decode_gif(ByteView file, const Info& info) {
  Image image = Image::allocate(info.stored_size, info.pixel_format);
  GifReader(file).read_into(image.pixels, info.frame);
  return image;
}

Info probe_gif(ByteView file) {
  GifReader reader(file);
  Info info{.decoder = {"giflib", decode_gif},
            .stored_size = reader.size(),
            .pixel_format = {reader.has_transparency() ? 4 : 3}};
  info.frames = reader.count_frames();
  return info;
}

}  // namespace

const Codec gif_codec{
    .format = Format::gif,
    .name = "GIF",
    .extensions = "gif",
    .recognises = [](ByteView start) { return has_text(start, 0, "GIF87a") || has_text(start, 0, "GIF89a"); },
    .probe = probe_gif,
    .written_as = Format::png};

}  // namespace facemill::image
