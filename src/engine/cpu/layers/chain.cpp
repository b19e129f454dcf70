#include "engine/cpu/layers/chain.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "core/pixels/image.h"
#include "engine/cpu/layers/link_row.h"
#include "engine/cpu/rows.h"

namespace facemill::cpu {
namespace {

/// Less work than this, in multiply-adds, does not repay handing it to another thread.
constexpr Index smallest_part = Index{1} << 20;

/// A thread's memory for rows. It is used over and over, so it stays in the cache.
class RowMemory {
 public:
  void rewind() {
    block_ = 0;
    used_ = 0;
  }

  float* take(Index floats) {
    constexpr Index cache_line = 16;
    constexpr Index block_floats = Index{1} << 20;  // Enough to be given huge pages.
    floats = round_up(floats, cache_line);
    for (; block_ < blocks_.size() && used_ + floats > blocks_[block_].floats; ++block_) used_ = 0;
    if (block_ == blocks_.size()) {
      const Index size = std::max(2 * floats, block_floats);
      blocks_.push_back({allocate_host(size * sizeof(float)), size});
    }
    used_ += floats;
    return static_cast<float*>(blocks_[block_].memory.get()) + used_ - floats;
  }

 private:
  struct Block {
    Buffer memory;
    Index floats;
  };

  std::vector<Block> blocks_;
  std::size_t block_ = 0;
  Index used_ = 0;
};

thread_local RowMemory row_memory;

void copy_pixels(float* to, Index to_pitch, const float* from, Index from_pitch, Index pixels,
                 Index channels) {
  if (to_pitch == from_pitch) {
    std::copy_n(from, pixels * to_pitch, to);
  } else if (channels == 1) {
    for (Index x = 0; x < pixels; ++x) to[x * to_pitch] = from[x * from_pitch];
  } else {
    for (Index x = 0; x < pixels; ++x) std::copy_n(from + x * from_pitch, channels, to + x * to_pitch);
  }
}

/// Makes the last link's rows in order, each by first making the rows that it reads. A row's memory goes to
/// a later one as soon as every reader has passed it, so each link holds about a window's height of them.
class Pipeline {
 public:
  Pipeline(std::span<const Link> links, Operand out) : links_(links), out_(out), states_(links.size()) {
    for (std::size_t i = 0; i < links.size(); ++i) {
      const Link& link = links[i];
      states_[i].rows = {.at = std::vector<float*>(link.window.out.height),
                         .channels = link.channels,
                         .pitch = link.kind == Link::Kind::input ? link.channels : padded(link.channels)};
      if (link.kind != Link::Kind::input) prepare_sources(link);
    }
  }

  /// `image` counts through all samples.
  void run(Index image, int first_row, int end_row) {
    image_ = image;
    row_memory.rewind();
    const int last = static_cast<int>(links_.size()) - 1;
    for (int i = last; i >= 0; --i) {
      State& state = states_[i];
      state.oldest = state.next = i == last ? first_row : std::max(0, lowest_needed(i));
    }
    const Link& link = links_.back();
    State& state = states_.back();
    const Index width = link.window.out.width;
    float* staging = state.rows.pitch == link.channels ? nullptr : row_memory.take(width * state.rows.pitch);
    for (; state.next < end_row; ++state.next) {
      float* row = row_of(out_, link, state.next);
      fetch_sources(link, state.next);
      make_row(link, state.next, staging != nullptr ? staging : row);
      if (staging != nullptr)
        copy_pixels(row, link.channels, staging, state.rows.pitch, width, link.channels);
      finish(link, row, width * link.channels);
    }
  }

 private:
  struct State {
    Rows rows;
    int oldest = 0;  ///< Rows from here up to `next` hold memory, or are null.
    int next = 0;
  };

  void prepare_sources(const Link& link) {
    State& in = states_[link.in];
    if (link.filters == nullptr || link.filters->depthwise()) in.rows.pitch = padded(in.rows.channels);
    if (link.residual != Link::none)
      states_[link.residual].rows.pitch = padded(links_[link.residual].channels);
    if (link.filters == nullptr) return;
    const Reach columns = reach(link, link.window.x, 0, link.window.out.width - 1);
    // A few slow pixels at the ends of a long input row cost less than copying it between zeros. Not so
    // for a depthwise convolution, whose strides would defeat the prefetcher.
    const int cut = columns.last + 1 - columns.first - link.window.in.width;
    const bool in_place = link.kind == Link::Kind::conv && links_[link.in].kind == Link::Kind::input &&
                          !link.filters->depthwise();
    if (in_place && Index{cut} * 32 <= link.window.in.width) return;
    in.rows.left = std::max(in.rows.left, -columns.first);
    in.rows.right = std::max(in.rows.right, columns.last + 1 - link.window.in.width);
  }

  float* row_of(const Operand& operand, const Link& link, int y) const {
    const ops::Window& window = link.window;
    return static_cast<float*>(operand.data) + image_ / window.images * operand.sample_stride +
           (image_ % window.images * window.out.height + y) * window.out.width * link.channels;
  }

  /// The first row of a link that any reader may yet ask for.
  int lowest_needed(int source) const {
    int lowest = std::numeric_limits<int>::max();
    for (std::size_t i = source + 1; i < links_.size(); ++i) {
      const Link& reader = links_[i];
      const int y = std::min(states_[i].next, reader.window.out.height);
      if (reader.in == source) lowest = std::min(lowest, reach(reader, reader.window.y, y, y).first);
      if (reader.residual == source) lowest = std::min(lowest, y);
    }
    return lowest;
  }

  void fetch_sources(const Link& link, int y) {
    advance(link.in, reach(link, link.window.y, y, y).last);
    if (link.residual != Link::none) advance(link.residual, y);
  }

  void advance(int i, int last_row) {
    const Link& link = links_[i];
    State& state = states_[i];
    for (; state.next <= std::min(last_row, state.rows.height() - 1); ++state.next) {
      const int lowest = lowest_needed(i);
      float*& row = state.rows.at[state.next];
      if (state.next < lowest) {
        row = nullptr;
      } else if (link.kind == Link::Kind::input) {
        row = read_input(link, state, lowest);
      } else {
        fetch_sources(link, state.next);
        row = free_row(link, state, lowest);
        make_row(link, state.next, row);
        finish(link, row, Index{link.window.out.width} * state.rows.pitch);
      }
    }
  }

  float* read_input(const Link& link, State& state, int lowest) {
    float* dense = row_of(link.data, link, state.next);
    if (state.rows.left == 0 && state.rows.right == 0 && state.rows.pitch == link.channels) return dense;
    float* row = free_row(link, state, lowest);
    copy_pixels(row, state.rows.pitch, dense, link.channels, link.window.out.width, link.channels);
    return row;
  }

  float* free_row(const Link& link, State& state, int lowest) {
    while (state.oldest < lowest) {
      if (float* row = state.rows.at[state.oldest++]) return row;
    }
    const Index pitch = state.rows.pitch;
    const Index width = link.window.out.width;
    float* row =
        row_memory.take((state.rows.left + width + state.rows.right) * pitch) + state.rows.left * pitch;
    std::fill(row - state.rows.left * pitch, row, 0.F);
    std::fill_n(row + width * pitch, state.rows.right * pitch, 0.F);
    // No result depends on the channels that pad an input, but subnormal leftovers there would be slow.
    if (link.kind == Link::Kind::input && pitch != link.channels) std::fill_n(row, width * pitch, 0.F);
    return row;
  }

  void make_row(const Link& link, int y, float* out) {
    const Rows* residual = link.residual == Link::none ? nullptr : &states_[link.residual].rows;
    maker_.make(link, y, states_[link.in].rows, residual, out);
  }

  static void finish(const Link& link, float* row, Index floats) {
    if (link.filters != nullptr && !Product::applies(link.filters->activation().kind))
      activate(row, row, floats, link.filters->activation());
  }

  std::span<const Link> links_;
  Operand out_;
  std::vector<State> states_;
  RowMaker maker_;
  Index image_ = 0;
};

/// The fewest rows worth a part of their own. Each part remakes the rows that it shares with the one above.
Index grain_of(std::span<const Link> links) {
  Index work = 1;
  Index overlap = 0;
  for (const Link& link : links) {
    if (link.kind == Link::Kind::input) continue;
    const Index inputs = link.filters != nullptr ? link.filters->blocks()[0].inputs : 1;
    work += link.window.out.area() * padded(link.channels) * link.window.x.taps * link.window.y.taps * inputs;
    overlap += std::max(0, link.window.y.taps - link.window.y.stride);
  }
  return std::max(smallest_part * links.back().window.out.height / work, overlap);
}

void run_in_bands(ThreadPool& pool, std::span<const Link> links, Operand out, Index samples) {
  const ops::Window& window = links.back().window;
  const Index height = window.out.height;
  pool.for_ranges(samples * window.images * height, grain_of(links), [&](Index first, Index last) {
    Pipeline pipeline(links, out);
    for (Index image = first / height; image * height < last; ++image) {
      pipeline.run(image, static_cast<int>(std::max<Index>(0, first - image * height)),
                   static_cast<int>(std::min(height, last - image * height)));
    }
  });
}

/// Whether no pixel needs another, and all samples lie back to back.
bool is_pixel_list(std::span<const Link> links, const Operand& out, Index samples) {
  const auto dense = [&](const Link& link, const Operand& operand) {
    return samples == 1 ||
           operand.sample_stride == link.window.images * link.window.out.area() * link.channels;
  };
  return dense(links.back(), out) && std::all_of(links.begin(), links.end(), [&](const Link& link) {
           const ops::Window& window = link.window;
           return link.kind == Link::Kind::input
                      ? dense(link, link.data)
                      : window.x == ops::Slide{} && window.y == ops::Slide{} && window.in == window.out;
         });
}

/// Runs a pixel list's pixels from `first` on as one image of the given size.
void run_as_image(ThreadPool& pool, std::span<const Link> links, Operand out, Index first, Size size) {
  if (size.area() == 0) return;
  std::vector<Link> reshaped(links.begin(), links.end());
  for (Link& link : reshaped) {
    link.window = {.in = size, .out = size};
    if (link.data) link.data.data = static_cast<float*>(link.data.data) + first * link.channels;
  }
  run_in_bands(pool, reshaped, {static_cast<float*>(out.data) + first * links.back().channels}, 1);
}

}  // namespace

void run_chain(ThreadPool& pool, std::span<const Link> links, Operand out, Index samples) {
  const ops::Window& window = links.back().window;
  if (window.out.area() == 0) return;
  if (!is_pixel_list(links, out, samples)) return run_in_bands(pool, links, out, samples);
  // Dense layers come as rows of any width, down to one pixel. This one fills tiles and fits the cache.
  constexpr int width = 48;
  const Index pixels = samples * window.images * window.out.area();
  run_as_image(pool, links, out, 0, {width, static_cast<int>(pixels / width)});
  run_as_image(pool, links, out, pixels - pixels % width, {static_cast<int>(pixels % width), 1});
}

}  // namespace facemill::cpu
