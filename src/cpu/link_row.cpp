#include "cpu/link_row.h"

#include <algorithm>

#include "cpu/rows.h"

namespace facemill::cpu {
namespace {

int floor_div(int value, int divisor) { return value / divisor - (value % divisor < 0 ? 1 : 0); }

}  // namespace

Reach reach(const Link& link, const ops::Slide& slide, int first, int last) {
  if (link.kind != Link::Kind::transposed_conv)
    return {slide.source(first, 0), slide.source(last, slide.taps - 1)};
  return {floor_div(first - slide.source(0, slide.taps - 1), slide.stride),
          floor_div(last - slide.source(0, 0), slide.stride)};
}

void RowMaker::make(const Link& link, int y, const Rows& in, const Rows* residual, float* out) {
  if (link.kind == Link::Kind::conv) return convolve(link, y, in, residual, out);
  if (link.kind == Link::Kind::transposed_conv) return spread(link, y, in, residual, out);
  pool(link, y, in, out);
}

void RowMaker::convolve(const Link& link, int y, const Rows& in, const Rows* residual, float* out) {
  const ops::Window& window = link.window;
  const Filters& filters = *link.filters;
  // A row of taps makes one term wherever its values are evenly spaced.
  const bool even = filters.depthwise() || (window.x.dilation == 1 && filters.blocks().size() == 1 &&
                                            filters.blocks()[0].inputs == in.pitch);
  const int run = even ? window.x.taps : 1;
  taps_.clear();
  for (int tap_y = 0; tap_y < window.y.taps; ++tap_y) {
    const int row = window.y.source(y, tap_y);
    if (row < 0 || row >= in.height()) continue;
    for (int tap_x = 0; tap_x < window.x.taps; tap_x += run)
      taps_.push_back(
          {in.at[row] + Index{window.x.source(0, tap_x)} * in.pitch, tap_y * window.x.taps + tap_x});
  }
  apply_taps({.a_row_step = Index{window.x.stride} * in.pitch,
              .a_depth_step = filters.depthwise() ? Index{window.x.dilation} * in.pitch : 1},
             link, run, y, {}, residual, out);
}

void RowMaker::spread(const Link& link, int y, const Rows& in, const Rows* residual, float* out) {
  const ops::Window& window = link.window;
  for (int x = 0; x < std::min(window.x.stride, window.out.width); ++x) {
    taps_.clear();
    for (int tap_y = 0; tap_y < window.y.taps; ++tap_y) {
      const int down = y - window.y.source(0, tap_y);
      if (down % window.y.stride != 0 || down < 0 || down / window.y.stride >= in.height()) continue;
      for (int tap_x = 0; tap_x < window.x.taps; ++tap_x) {
        const int across = x - window.x.source(0, tap_x);
        if (across % window.x.stride != 0) continue;
        taps_.push_back({in.at[down / window.y.stride] + Index{across / window.x.stride} * in.pitch,
                         tap_y * window.x.taps + tap_x});
      }
    }
    apply_taps({.a_row_step = in.pitch}, link, 1, y, {x, window.x.stride}, residual, out);
  }
}

void RowMaker::apply_taps(Product product, const Link& link, int run, int y, Pixels pixels,
                          const Rows* residual, float* out) {
  const Filters& filters = *link.filters;
  const Index pitch = round_up(link.channels, panel_ / 2);
  product.rows = static_cast<int>(ceil_div(link.window.out.width - pixels.first, pixels.step));
  product.a_has_columns = filters.depthwise();
  product.b_depth_step = panel_;
  product.out_step = pixels.step * pitch;
  if (Product::applies(filters.activation().kind)) product.activation = filters.activation();
  for (const Filters::Block& block : filters.blocks()) {
    terms_.clear();
    for (const Tap& tap : taps_)
      terms_.push_back({tap.pixel + block.first_input, block.weights + tap.number * panel_ * block.inputs});
    product.terms = terms_;
    product.depth = run * block.inputs;
    product.columns = block.outputs;
    product.b_panel_step = filters.taps() * panel_ * block.inputs;
    product.out = out + pixels.first * pitch + block.first_output;
    product.bias = filters.bias() + block.first_output;
    product.slopes = filters.slopes() + block.first_output;
    product.residual_columns = residual != nullptr ? residual->channels - block.first_output : 0;
    if (product.residual_columns > 0) {
      product.residual = residual->at[y] + Index{pixels.first} * residual->pitch + block.first_output;
      product.residual_step = Index{pixels.step} * residual->pitch;
    }
    multiply(product);
  }
}

void RowMaker::pool(const Link& link, int y, const Rows& in, float* out) {
  const ops::Window& window = link.window;
  const auto inside = [&](int x, int tap) {
    return window.x.source(x, tap) >= 0 && window.x.source(x, tap) < window.in.width;
  };
  // Windows that padding cuts go one by one, and all those between them together.
  const int whole_end =
      floor_div(window.in.width - 1 - window.x.source(0, window.x.taps - 1), window.x.stride) + 1;
  for (int x = 0; x < window.out.width;) {
    pool_taps_.clear();
    for (int tap_y = 0; tap_y < window.y.taps; ++tap_y) {
      const int row = window.y.source(y, tap_y);
      if (row < 0 || row >= in.height()) continue;
      for (int tap_x = 0; tap_x < window.x.taps; ++tap_x) {
        if (inside(x, tap_x)) pool_taps_.push_back(in.at[row] + Index{window.x.source(x, tap_x)} * in.pitch);
      }
    }
    const int end = inside(x, 0) ? std::clamp(whole_end, x + 1, window.out.width) : x + 1;
    pool_pixels({.out = out + Index{x} * in.pitch,
                 .taps = pool_taps_,
                 .pixels = end - x,
                 .channels = in.pitch,
                 .tap_step = Index{window.x.stride} * in.pitch,
                 .averages = link.kind == Link::Kind::average_pool});
    x = end;
  }
}

}  // namespace facemill::cpu
