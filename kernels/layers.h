// Convolutions and pools on fp16 NHWC images of mixed sizes, fused so that what lies between two layers never
// reaches device memory. No pixel's result depends on the other images of a launch.
//
// Channels are handled in chunks of 16, the depth of one tensor-core multiplication; a thread holds a quad,
// four neighbouring channels, of a chunk. Tensors are dense; only weights are padded, with zeros.
#pragma once

#include <array>
#include <span>

#include "kernels/ragged.h"
#include "ops/window.h"

namespace facemill::kernels {

using Half = std::uint16_t;

inline constexpr int quad_channels = 4;
inline constexpr int chunk_channels = 16;
/// Output channels are padded to a multiple of this: the most that one block computes.
inline constexpr int block_channels = 64;

/// Images of one size. Each tensor starts on 16 bytes and has fewer than 2^31 pixels.
struct ImageRun {
  cuda::DevicePtr<Half> out;
  cuda::DevicePtr<const Half> in;
  cuda::DevicePtr<const Half> residual;
  int images = 0;
  int in_channels = 0;
  int residual_channels = 0;
  Size in_size;
  Size out_size;
  int pad_x = 0;
  int pad_y = 0;
  /// By the sides of the grid that a kernel lays over each image. The launchers set them.
  Divisor by_columns;
  Divisor by_rows;

  void lay_grid(Size grid) {
    by_columns = Divisor(grid.width);
    by_rows = Divisor(grid.height);
  }
  FM_HOST_DEVICE int out_pixels() const { return images * out_size.width * out_size.height; }
};

/// What follows a layer's sum: min(leaky_relu(sum + bias + residual), ceiling).
struct Finish {
  cuda::DevicePtr<const float> bias;
  cuda::DevicePtr<const float> slopes;  ///< Below zero, by channel: 1 for no activation, 0 for ReLU.
  float ceiling = INFINITY;             ///< Only ReLU may have one.
  bool bends = false;                   ///< Whether any slope is not 1.
  bool rectifies = false;               ///< Whether all are 0.
  int channels = 0;
};

/// One lane's share of the weights between a chunk of outputs and a chunk of the sum's terms. Lane 4 g + t
/// has terms 4 t to 4 t + 3, for output 4 (g / 2) + g % 2 and then for the output two further on. That order
/// puts a quad of neighbouring channels in each lane, both going in and coming out.
struct alignas(16) Fragment {
  std::array<std::array<Half, quad_channels>, 2> weights;
};

/// Where a quad of the sum's terms lies, from the window's first pixel.
struct alignas(8) QuadSource {
  std::int16_t dx;
  std::int16_t dy;
  int channel;  ///< At or beyond the input's channels for padding.
};

struct DenseLayer {
  cuda::DevicePtr<const Fragment> weights;    ///< By output chunk, then term chunk, then lane.
  cuda::DevicePtr<const QuadSource> sources;  ///< Null for a plain 1x1 layer over whole quads.
  int term_chunks = 0;
  bool colour_3x3 = false;  ///< Whether it reads 3x3 neighbouring pixels of 3 channels.
  int in_channels = 0;
  int stride_x = 1;
  int stride_y = 1;
  Finish finish;
};

/// Says where eight neighbouring terms of a sum lie.
struct alignas(8) EightSource {
  /// A bit for the tap's column, and one for its row above `TiledLayer::most_taps`. Beyond the last term,
  /// all.
  std::uint32_t tap_bits = ~0U;
  std::uint8_t tap_x = 0;
  std::uint8_t tap_y = 0;
  std::uint16_t eight = 0;  ///< Of the channels.
};

/// For long sums or many outputs. Channels in and out come in whole eights.
///
/// A step of the sum has two chunks of terms, tap by tap, of each of which lane 4 g + t has numbers 2 t, 2 t
/// + 1, 2 t + 8 and 2 t + 9. Each 32 outputs are dealt to two chunks a quad at a time, so a lane ends with a
/// whole eight.
struct TiledLayer {
  static constexpr int step_terms = 2 * chunk_channels;
  static constexpr int most_taps = 15;  ///< Along an axis.
  static constexpr int steps_in_flight = 3;

  cuda::DevicePtr<const Fragment> weights;  ///< By tile of outputs, step, output chunk, term chunk and lane.
  cuda::DevicePtr<const EightSource> sources;  ///< For `steps_in_flight` steps more than there are.
  int steps = 0;
  int tile_outputs = 0;  ///< What a block computes: 32, 64 or 128.
  ops::Slide x;          ///< The runs give the padding.
  ops::Slide y;
  Finish finish;
};

/// Needs whole quads of channels, except after a pointwise layer. The runs give the padding.
struct DepthwiseLayer {
  cuda::DevicePtr<const Half> weights;  ///< By tap, then padded channel.
  int padded_channels = 0;
  ops::Slide x;
  ops::Slide y;
  Finish finish;
};

/// A plain 1x1 layer, an undilated 3x3 depthwise layer of one stride, and a plain 1x1 layer, which alone may
/// have a residual.
struct Bottleneck {
  DenseLayer first;
  DepthwiseLayer middle;
  DenseLayer last;
};

struct MaxPoolLayer {
  ops::Slide x;
  ops::Slide y;
};

void launch_dense(cuda::Staging& staging, std::span<const ImageRun> runs, const DenseLayer& layer);
void launch_tiled(cuda::Staging& staging, std::span<const ImageRun> runs, const TiledLayer& layer);
void launch_depthwise(cuda::Staging& staging, std::span<const ImageRun> runs, const DepthwiseLayer& layer);
void launch_max_pool(cuda::Staging& staging, std::span<const ImageRun> runs, const MaxPoolLayer& layer);

/// An undilated layer over three channels, of at most `TiledLayer::most_taps` and a stride of at most 2.
void launch_first_layer(cuda::Staging& staging, std::span<const ImageRun> runs, const DenseLayer& layer,
                        Size taps);

/// Whether there is a kernel for one with these channels at its ends.
bool has_bottleneck(int inputs, int outputs, int stride);
void launch_bottleneck(cuda::Staging& staging, std::span<const ImageRun> runs, const Bottleneck& layers);

/// An undilated 3x3 depthwise layer of stride 1 or 2 without a residual.
void launch_depthwise_3x3(cuda::Staging& staging, std::span<const ImageRun> runs,
                          const DepthwiseLayer& layer);
/// The same, then a plain 1x1 layer.
void launch_depthwise_pointwise(cuda::Staging& staging, std::span<const ImageRun> runs,
                                const DepthwiseLayer& first, const DenseLayer& second);

/// A plain 1x1 layer of at most `block_channels` inputs, then a 3x3 depthwise layer that keeps the size, both
/// without residuals; then, if `pool`, a 2x2 maximum of stride 2, for which the activation must be a ReLU.
/// More outputs than a chunk must be a multiple of 8.
void launch_pointwise_depthwise(cuda::Staging& staging, std::span<const ImageRun> runs,
                                const DenseLayer& first, const DepthwiseLayer& second, bool pool);

}  // namespace facemill::kernels
