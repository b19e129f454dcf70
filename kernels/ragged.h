// One launch over a list of items of different sizes. Each item gets a run of blocks, and a block finds its
// item by a binary search, so nothing is padded to the largest.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "core/data_type.h"
#include "cuda/check.h"
#include "cuda/staging.h"

namespace facemill::kernels {

template <class Item>
struct Placed {
  Item item;
  unsigned first_block = 0;
};

/// A kernel's `__grid_constant__` argument. A short list travels inside it, which saves a copy to the device.
template <class Item>
struct Ragged {
  static constexpr std::size_t room = 3584 / sizeof(Placed<Item>);  // A kernel takes 4 kB of arguments.

  const Placed<Item>* table = nullptr;
  int count = 0;
  std::array<Placed<Item>, room> carried;

#ifdef __CUDACC__
  /// The item that the calling block works on, in constant memory, where it costs no registers. The list must
  /// have been launched in pieces of at most `room`.
  __device__ const Placed<Item>& mine() const { return carried[search(carried.data())]; }

  /// The same in shared memory, from a list of any length. The whole block must call it.
  __device__ const Placed<Item>& mine_in_shared() const {
    constexpr int words = sizeof(Placed<Item>) / sizeof(unsigned);
    alignas(Placed<Item>) __shared__ unsigned copy[words];
    for (int i = threadIdx.x; i < words; i += blockDim.x) {
      copy[i] = table != nullptr ? reinterpret_cast<const unsigned*>(table + search(table))[i]
                                 : reinterpret_cast<const unsigned*>(&mine())[i];
    }
    __syncthreads();
    return *reinterpret_cast<const Placed<Item>*>(copy);
  }

 private:
  __device__ int search(const Placed<Item>* items) const {
    int low = 0;
    for (int high = count; high - low > 1;) {
      const int middle = static_cast<unsigned>(low + high) / 2;
      if (items[middle].first_block <= blockIdx.x) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return low;
  }
#endif
};

/// Calls `launch(ragged, blocks)` as often as it takes to give each item `blocks_for(item)` blocks.
template <class Item, class BlocksFor, class Launch>
void launch_ragged(const char* kernel, cuda::Staging& staging, std::span<const Item> items,
                   BlocksFor blocks_for, Launch launch,
                   std::size_t most_items = cuda::Staging::max_table_bytes / sizeof(Placed<Item>)) {
  constexpr Index enough_blocks = Index{1} << 30U;  // Half of a grid's limit.
  std::vector<Placed<Item>> placed;
  placed.reserve(std::min(items.size(), most_items));
  for (auto item = items.begin(); item != items.end();) {
    placed.clear();
    Index blocks = 0;
    for (; item != items.end() && placed.size() < most_items && blocks < enough_blocks; ++item) {
      const Index needed = blocks_for(*item);
      if (needed > 0) placed.push_back({*item, static_cast<unsigned>(blocks)});
      blocks += needed;
    }
    if (placed.empty()) return;
    Ragged<Item> ragged;
    ragged.count = static_cast<int>(placed.size());
    if (placed.size() <= ragged.room) {
      std::copy(placed.begin(), placed.end(), ragged.carried.begin());
    } else {
      ragged.table = staging.table<Placed<Item>>(placed).data().get();
    }
    launch(ragged, static_cast<unsigned>(blocks));
    cuda::check_launch(kernel);
  }
}

/// Division of numbers below 2^31 by one fixed divisor, as a multiplication and a shift.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(int divisor) {
    while ((Index{1} << shift_) < divisor) ++shift_;
    factor_ = static_cast<unsigned>((((Index{1} << shift_) - divisor) << 32U) / std::max(divisor, 1) + 1);
  }

#ifdef __CUDACC__
  __device__ int divide(int value) const {
    return static_cast<int>((__umulhi(static_cast<unsigned>(value), factor_) + value) >> shift_);
  }
#endif

 private:
  unsigned factor_ = 1;
  unsigned shift_ = 0;
};

}  // namespace facemill::kernels
