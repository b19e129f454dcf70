// Jobs between pixels and a JPEG's planes of Y, Cb and Cr. The factors are JFIF's, with 16 bits of fraction,
// and every rounding is libjpeg-turbo's, so the results are the same to the bit.
#pragma once

#include "core/pixels/pixels.h"
#include "ops/jpeg/words.h"

namespace facemill::ops {

/// A picture's samples, which fill whole MCUs: all of Y, then of Cb, then of Cr.
struct JpegPlanes {
  std::uint8_t* samples = nullptr;
  JpegFrame frame;
  Size chroma;  ///< The size of a plane that has one block for each MCU.

  static JpegPlanes of(std::uint8_t* samples, const JpegFrame& frame) {
    return {samples, frame, {frame.mcus().width * jpeg_block_side, frame.mcus().height * jpeg_block_side}};
  }

  FM_HOST_DEVICE std::uint8_t* luma_row(int y) const {
    return samples + Index{y} * chroma.width * frame.sampling.width;
  }
  /// `component` is 1 or 2.
  FM_HOST_DEVICE std::uint8_t* chroma_row(int component, int y) const {
    return samples + (Index{frame.luma_blocks() + component - 1} * chroma.height + y) * chroma.width;
  }
  /// The last chroma sample, across and down, that has a pixel under it.
  FM_HOST_DEVICE int last_chroma_column() const {
    return (frame.size.width - 1) >> (frame.sampling.width - 1);
  }
  FM_HOST_DEVICE int last_chroma_row() const {
    return (frame.size.height - 1) >> (frame.sampling.height - 1);
  }
};

/// Makes u8 grey or RGB pixels, eight of a row in a call. A pixel weighs its own chroma sample three times as
/// much as the next nearest, along each axis that is halved.
struct JoinPlanes {
  static constexpr int run = 8;
  /// Cb in the low half and Cr in the high half, so that one sum serves both.
  using Chroma = std::uint32_t;
  static constexpr Chroma both = 0x1'0001;

  Pixels target;
  JpegPlanes planes;

  FM_HOST_DEVICE Extent extent() const { return {ceil_div(target.size.width, run), target.size.height}; }
  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    const int x = static_cast<int>(column) * run;
    const int y = static_cast<int>(row);
    const int count = std::min(int{run}, target.size.width - x);
    std::uint8_t* const to = target.row(y) + Index{x} * planes.frame.components;
    if (planes.frame.components == 1) {
      const auto grey = Words<2>::load(planes.luma_row(y) + x);
      FM_UNROLL
      for (int i = 0; i < run; ++i) {
        if (i < count) to[i] = static_cast<std::uint8_t>(grey.byte(i));
      }
      return;
    }
    const std::array<Words<2>, 3> bytes = colours(x, y);
    FM_UNROLL
    for (int i = 0; i < 3 * run; ++i) {
      if (i < 3 * count) to[i] = static_cast<std::uint8_t>(bytes[i / run].byte(i % run));
    }
  }

  /// The RGB bytes of the run of pixels that starts there.
  FM_HOST_DEVICE std::array<Words<2>, 3> colours(int x, int y) const {
    const auto luma = Words<2>::load(planes.luma_row(y) + x);
    const std::array<Chroma, run> chroma =
        planes.frame.sampling.width == 2 ? doubled_chroma(x, y) : whole_chroma(x, y);
    std::array<int, 3 * run> rgb;
    FM_UNROLL
    for (int i = 0; i < run; ++i) {
      const int base = (luma.byte(i) << 16) + (1 << 15);
      const int cb = Words<1>{{chroma[i]}}.byte(0) - 128;
      const int cr = Words<1>{{chroma[i]}}.byte(2) - 128;
      rgb[3 * i] = (base + 91881 * cr) >> 16;
      rgb[3 * i + 1] = (base - 22554 * cb - 46802 * cr) >> 16;
      rgb[3 * i + 2] = (base + 116130 * cb) >> 16;
    }
    std::array<Words<2>, 3> bytes;
    FM_UNROLL
    for (int i = 0; i < 6; ++i) bytes[i / 2].word[i % 2] = clamped_bytes(&rgb[4 * i]);
    return bytes;
  }

 private:
  /// The two rows of each chroma plane that a row of pixels lies between.
  struct Rows {
    const std::uint8_t *near_cb, *near_cr, *far_cb, *far_cr;

    /// Both give four times the samples' values.
    FM_HOST_DEVICE Chroma at(int x) const { return blend(near_cb[x], near_cr[x], far_cb[x], far_cr[x]); }
    template <int Count>
    FM_HOST_DEVICE void load(int x, Chroma* to) const {
      using Run = Words<Count / 4>;
      const Run a = Run::load(near_cb + x), b = Run::load(near_cr + x);
      const Run c = Run::load(far_cb + x), d = Run::load(far_cr + x);
      FM_UNROLL
      for (int i = 0; i < Count; ++i) to[i] = blend(a.byte(i), b.byte(i), c.byte(i), d.byte(i));
    }
    FM_HOST_DEVICE static Chroma blend(Chroma cb, Chroma cr, Chroma other_cb, Chroma other_cr) {
      return 3 * (cb | cr << 16U) + (other_cb | other_cr << 16U);
    }
  };

  FM_HOST_DEVICE Rows rows_around(int y) const {
    const bool is_halved = planes.frame.sampling.height == 2;
    const int near = is_halved ? y >> 1 : y;
    const int far = is_halved ? std::min(std::max(near + (y & 1) * 2 - 1, 0), planes.last_chroma_row()) : y;
    return {planes.chroma_row(1, near), planes.chroma_row(2, near), planes.chroma_row(1, far),
            planes.chroma_row(2, far)};
  }

  // Neighbours round in turn up and down, so that the picture gains no tint.
  FM_HOST_DEVICE std::array<Chroma, run> whole_chroma(int x, int y) const {
    std::array<Chroma, run> chroma;
    rows_around(y).load<run>(x, chroma.data());
    FM_UNROLL
    for (int i = 0; i < run; ++i) chroma[i] = (chroma[i] + (1 + (y & 1)) * both) >> 2U;
    return chroma;
  }

  FM_HOST_DEVICE std::array<Chroma, run> doubled_chroma(int x, int y) const {
    constexpr int own = run / 2;
    const Rows rows = rows_around(y);
    const int first = x >> 1;
    const int last = planes.last_chroma_column();
    std::array<Chroma, own + 2> samples;  // With a neighbour on each side.
    samples[0] = rows.at(std::max(first - 1, 0));
    rows.load<own>(first, &samples[1]);
    samples[own + 1] = rows.at(std::min(first + own, last));

    const bool is_quartered = planes.frame.sampling.height == 2;
    std::array<Chroma, run> chroma;
    FM_UNROLL
    for (int i = 0; i < own; ++i) {
      const Chroma here = samples[i + 1];
      const Chroma right = first + i < last ? samples[i + 2] : here;
      chroma[2 * i] = (3 * here + samples[i] + (is_quartered ? 8 : 4) * both) >> 4U;
      chroma[2 * i + 1] = (3 * here + right + (is_quartered ? 7 : 8) * both) >> 4U;
    }
    return chroma;
  }
};

/// Makes planes of u8 grey or RGB pixels, whose edges are repeated to fill the MCUs. A call makes four
/// samples of each chroma plane, and the luma under them.
struct SplitPlanes {
  static constexpr int run = 4;

  JpegPlanes planes;
  const std::uint8_t* origin = nullptr;  ///< The pixel that the JPEG stores first,
  Index right = 0;                       ///< the bytes from there to the next that it stores,
  Index down = 0;                        ///< and to the one below.
  /// The chroma rows below this one repeat it.
  int last_chroma_row = 0;
  const std::uint8_t* marks = nullptr;  ///< If given, MCUs whose byte is 0 are left out.

  FM_HOST_DEVICE Extent extent() const { return {planes.chroma.width / run, planes.chroma.height}; }
  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    const int x = static_cast<int>(column) * run;
    const int y = static_cast<int>(row);
    const Index mcu =
        Index{y / jpeg_block_side} * (planes.chroma.width / jpeg_block_side) + x / jpeg_block_side;
    if (marks != nullptr && marks[mcu] == 0) return;
    if (planes.frame.components == 1) {
      Words<1> grey;
      FM_UNROLL
      for (int i = 0; i < run; ++i) grey.set_byte(i, *pixel(x + i, y));
      return grey.store(planes.luma_row(y) + x);
    }
    planes.frame.sampling.width == 2 ? split<2>(x, y) : split<1>(x, y);
  }

 private:
  FM_HOST_DEVICE const std::uint8_t* pixel(int x, int y) const {
    const Size size = planes.frame.size;
    return origin + std::min(x, size.width - 1) * right + std::min(y, size.height - 1) * down;
  }

  template <int Across>
  FM_HOST_DEVICE void split(int x, int y) const {
    constexpr int chroma_bias = (128 << 16) + (1 << 15) - 1;
    const int rows = planes.frame.sampling.height;
    std::array<int, run> cb_sums{};
    std::array<int, run> cr_sums{};
    Words<Across> luma;
    for (int row = rows - 1; row >= 0; --row) {
      Words<Across> own_luma;
      FM_UNROLL
      for (int i = 0; i < run * Across; ++i) {
        const std::uint8_t* const rgb = pixel(x * Across + i, std::min(y, last_chroma_row) * rows + row);
        const int r = rgb[0], g = rgb[1], b = rgb[2];
        own_luma.set_byte(i, (19595 * r + 38470 * g + 7471 * b + (1 << 15)) >> 16);
        cb_sums[i / Across] += (32768 * b - 11059 * r - 21709 * g + chroma_bias) >> 16;
        cr_sums[i / Across] += (32768 * r - 27439 * g - 5329 * b + chroma_bias) >> 16;
      }
      // Where chroma repeats a pair of rows, luma repeats only the lower one.
      if (y <= last_chroma_row || row == rows - 1) luma = own_luma;
      luma.store(planes.luma_row(y * rows + row) + Index{x} * Across);
    }

    const int shift = Across + rows - 2;
    Words<1> cb;
    Words<1> cr;
    FM_UNROLL
    for (int i = 0; i < run; ++i) {
      const int rounding = rows - 1 + (Across == 2 ? i % 2 : 0);
      cb.set_byte(i, (cb_sums[i] + rounding) >> shift);
      cr.set_byte(i, (cr_sums[i] + rounding) >> shift);
    }
    cb.store(planes.chroma_row(1, y) + x);
    cr.store(planes.chroma_row(2, y) + x);
  }
};

}  // namespace facemill::ops
