// Attention whose scores never leave the registers (Dao, "FlashAttention-2"). A block takes 64 queries of one
// head past all its keys, a tile at a time.
#include "kernels/attention.h"

#include <cfloat>
#include <numbers>

#include "kernels/eights.cuh"

namespace facemill::kernels {
namespace {

constexpr int attention_threads = 128;
constexpr int warp_queries = 16;
constexpr int block_queries = attention_threads / warp_lanes * warp_queries;
constexpr int tile_keys = 64;

/// Keys or values in shared memory. The spare eight in each row keeps rows in different banks.
template <int Depth>
struct alignas(16) Tile {
  Half rows[tile_keys][Depth + eight];

  /// What lies beyond the last token or the head's depth is zero.
  __device__ void fill(const Half* first, int tokens, int token_step, int depth) {
    constexpr int row_loads = Depth / eight;
#pragma unroll
    for (int i = threadIdx.x; i < tile_keys * row_loads; i += attention_threads) {
      const int row = i / row_loads;
      const int column = i % row_loads * eight;
      *reinterpret_cast<uint4*>(&rows[row][column]) =
          row < tokens && column < depth
              ? __ldg(reinterpret_cast<const uint4*>(first + row * token_step + column))
              : uint4{};
    }
  }
};

/// What lane 4 g + t knows of query g or g + 8. Of each 16 keys or channels, it holds numbers 2 t, 2 t + 1,
/// 2 t + 8 and 2 t + 9, which is how tensor cores both take and give them.
template <int Depth>
struct Query {
  Quad channels[Depth / chunk_channels];
  float4 scores[tile_keys / chunk_channels];
  float4 sums[Depth / chunk_channels] = {};
  float largest = -FLT_MAX;
  float total = 0;  ///< Of this lane's weights.

  /// Turns the scores into weights relative to the largest so far, and brings the sums into line.
  /// `bias(key)` is in base 2, like the scale.
  template <class Bias>
  __device__ void weigh(int keys, float scale_to_base_2, Bias bias) {
    const int own = threadIdx.x % 4 * 2;
    float most = largest;
#pragma unroll
    for (int chunk = 0; chunk < tile_keys / chunk_channels; ++chunk) {
      const auto scaled = [&](float score, int key) {
        key += chunk * chunk_channels + own;
        return key < keys ? score * scale_to_base_2 + bias(key) : -INFINITY;
      };
      float4& s = scores[chunk];
      s = {scaled(s.x, 0), scaled(s.y, 1), scaled(s.z, 8), scaled(s.w, 9)};
      most = fmaxf(fmaxf(most, fmaxf(s.x, s.y)), fmaxf(s.z, s.w));
    }
    most = fmaxf(most, __shfl_xor_sync(~0U, most, 1));
    most = fmaxf(most, __shfl_xor_sync(~0U, most, 2));
    const float fade = exp2f(largest - most);
    largest = most;
    total *= fade;
#pragma unroll
    for (float4& s : sums) s = {s.x * fade, s.y * fade, s.z * fade, s.w * fade};
#pragma unroll
    for (float4& s : scores) {
      s = {exp2f(s.x - most), exp2f(s.y - most), exp2f(s.z - most), exp2f(s.w - most)};
      total += s.x + s.y + s.z + s.w;
    }
  }

  /// `row` is null for a query beyond the last.
  __device__ void read(const Half* row, int depth) {
    const auto pair = [&](int channel) {
      return row != nullptr && channel < depth ? __ldg(reinterpret_cast<const unsigned*>(row + channel)) : 0;
    };
#pragma unroll
    for (int chunk = 0; chunk < Depth / chunk_channels; ++chunk) {
      const int channel = chunk * chunk_channels + threadIdx.x % 4 * 2;
      channels[chunk] = {pair(channel), pair(channel + 8)};
    }
  }

  __device__ void write(Half* row, int depth) {
    total += __shfl_xor_sync(~0U, total, 1);
    total += __shfl_xor_sync(~0U, total, 2);
    const float factor = total == 0 ? 0 : 1 / total;
#pragma unroll
    for (int chunk = 0; chunk < Depth / chunk_channels; ++chunk) {
      const int channel = chunk * chunk_channels + threadIdx.x % 4 * 2;
      const float4 s = sums[chunk];
      const Quad result = narrow({s.x * factor, s.y * factor, s.z * factor, s.w * factor});
      if (row != nullptr && channel < depth) *reinterpret_cast<unsigned*>(row + channel) = result.x;
      if (row != nullptr && channel + 8 < depth) *reinterpret_cast<unsigned*>(row + channel + 8) = result.y;
    }
  }
};

template <int Depth>
__global__ void __launch_bounds__(attention_threads)
    attention_kernel(const __grid_constant__ ops::Attention job, int query_blocks) {
  __shared__ Tile<Depth> keys;
  __shared__ Tile<Depth> values;
  const int head = blockIdx.x / query_blocks % job.heads;
  const int image = blockIdx.x / query_blocks / job.heads % job.batch;
  const Index sample = blockIdx.x / query_blocks / job.heads / job.batch;
  const auto row_of = [&](const Operand& operand, int token, int tokens) {
    return token < tokens ? static_cast<Half*>(operand.data) + sample * operand.sample_stride +
                                job.start(image, token, head, tokens, job.depth)
                          : nullptr;
  };
  const int lane = threadIdx.x % warp_lanes;
  const int first_query = blockIdx.x % query_blocks * block_queries + threadIdx.x / warp_lanes * warp_queries;
  const int query = first_query + lane / 4;
  Query<Depth> upper;
  Query<Depth> lower;
  upper.read(row_of(job.queries, query, job.query_count), job.depth);
  lower.read(row_of(job.queries, query + 8, job.query_count), job.depth);

  for (int first_key = 0; first_key < job.key_count; first_key += tile_keys) {
    const int left = job.key_count - first_key;
    __syncthreads();
    keys.fill(row_of(job.keys, first_key, job.key_count), left, job.heads * job.depth, job.depth);
    values.fill(row_of(job.values, first_key, job.key_count), left, job.heads * job.depth, job.depth);
    __syncthreads();
    if (first_query >= job.query_count) continue;

#pragma unroll
    for (int chunk = 0; chunk < tile_keys / chunk_channels; ++chunk) {
      upper.scores[chunk] = lower.scores[chunk] = {};
#pragma unroll
      for (int k = 0; k < Depth / chunk_channels; ++k) {
        multiply(upper.scores[chunk], lower.scores[chunk], upper.channels[k], lower.channels[k],
                 load_matrices<false>(&keys.rows[chunk * chunk_channels + lane % 8 + lane / 16 * 8]
                                                [k * chunk_channels + lane / 8 % 2 * 8]));
      }
    }
    const auto weigh = [&](Query<Depth>& own, int number) {
      constexpr float to_base_2 = std::numbers::log2e_v<float>;
      if (!job.bias) return own.weigh(left, job.scale * to_base_2, [](int /*key*/) { return 0.F; });
      own.weigh(left, job.scale * to_base_2, [&](int key) {
        return job.bias_at(sample, image, head, min(number, job.query_count - 1), first_key + key) *
               to_base_2;
      });
    };
    weigh(upper, query);
    weigh(lower, query + 8);
#pragma unroll
    for (int chunk = 0; chunk < tile_keys / chunk_channels; ++chunk) {
#pragma unroll
      for (int k = 0; k < Depth / chunk_channels; ++k) {
        multiply(upper.sums[k], lower.sums[k], narrow(upper.scores[chunk]), narrow(lower.scores[chunk]),
                 load_matrices<true>(
                     &values.rows[chunk * chunk_channels + lane % 16][k * chunk_channels + lane / 16 * 8]));
      }
    }
  }
  upper.write(row_of(job.out, query, job.query_count), job.depth);
  lower.write(row_of(job.out, query + 8, job.query_count), job.depth);
}

bool fits_kernel(const ops::Attention& job) {
  const auto is_plain = [](const Operand& operand) {
    return operand.type == DataType::f16 && comes_in_eights(operand);
  };
  return job.depth == job.value_depth && job.depth % eight == 0 && job.depth <= 128 && is_plain(job.out) &&
         is_plain(job.queries) && is_plain(job.keys) && is_plain(job.values);
}

}  // namespace

std::vector<ops::Attention> launch_attention(cuda::Staging& staging, std::span<const ops::Attention> jobs) {
  std::vector<ops::Attention> others;
  for (const ops::Attention& job : jobs) {
    if (!fits_kernel(job)) {
      others.push_back(job);
      continue;
    }
    const auto query_blocks = static_cast<int>(ceil_div(job.query_count, block_queries));
    const auto blocks = static_cast<unsigned>(job.samples * job.batch * job.heads * query_blocks);
    const auto kernel = job.depth <= 32   ? attention_kernel<32>
                        : job.depth <= 64 ? attention_kernel<64>
                                          : attention_kernel<128>;
    kernel<<<blocks, attention_threads, 0, staging.stream().get()>>>(job, query_blocks);
    cuda::check_launch("attention");
  }
  return others;
}

}  // namespace facemill::kernels
