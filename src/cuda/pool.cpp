#include "cuda/pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <map>
#include <mutex>

#include "core/cure.h"
#include "core/error.h"
#include "cuda/check.h"
#include "cuda/device.h"

namespace facemill::cuda {

namespace {

/// The driver's pool, and the count of what has been taken from it.
struct Arena {
  struct Destroy {
    void operator()(cudaMemPool_t handle) const { static_cast<void>(cudaMemPoolDestroy(handle)); }
  };

  std::unique_ptr<CUmemPoolHandle_st, Destroy> pool;
  std::size_t limit;
  std::atomic<std::size_t> in_use = 0;

  Arena(int device, std::size_t most) : limit(most) {
    const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                      .location = {.type = cudaMemLocationTypeDevice, .id = device}};
    cudaMemPool_t handle = nullptr;
    check(cudaMemPoolCreate(&handle, &properties), "create a memory pool");
    pool.reset(handle);
    // By default a pool hands its memory back to the driver at every synchronisation.
    std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
    check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &keep), "set up a memory pool");
  }

  /// Counts the bytes as taken, unless that would pass the limit.
  bool take(std::size_t bytes) {
    for (std::size_t used = in_use; bytes <= limit - used;) {
      if (in_use.compare_exchange_weak(used, used + bytes)) return true;
    }
    return false;
  }
};

std::shared_ptr<Arena> arena_for(int device, std::size_t limit) {
  if (limit == 0) return std::make_shared<Arena>(device, std::numeric_limits<std::size_t>::max());
  static std::mutex mutex;
  static std::map<std::pair<int, std::size_t>, std::weak_ptr<Arena>> limited;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<Arena>& known = limited[{device, limit}];
  std::shared_ptr<Arena> arena = known.lock();
  if (!arena) known = arena = std::make_shared<Arena>(device, limit);
  return arena;
}

}  // namespace

struct DevicePool::State {
  int device = current_device();
  std::shared_ptr<const Stream> stream;
  std::shared_ptr<Arena> arena;
  std::atomic<std::size_t> in_use = 0;
  std::atomic<std::size_t> peak = 0;

  void release(void* block, std::size_t bytes) noexcept {
    // Only a lost device makes these fail, and its next use reports that.
    if (cudaSetDevice(device) == cudaSuccess) static_cast<void>(cudaFreeAsync(block, stream->get()));
    in_use -= bytes;
    arena->in_use -= bytes;
  }
};

DevicePool::DevicePool(std::shared_ptr<const Stream> stream, std::size_t limit)
    : state_(std::make_shared<State>()) {
  state_->stream = std::move(stream);
  state_->arena = arena_for(state_->device, limit);
}

SharedBuffer DevicePool::allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  State& state = *state_;
  Arena& arena = *state.arena;
  if (!arena.take(bytes)) {
    throw OutOfDeviceMemory(
        with_cure(fmt::format("cannot allocate {} bytes on cuda:{}: {} of the {} allowed are in use", bytes,
                              state.device, arena.in_use.load(), arena.limit),
                  Cure::allow_more_gpu_memory));
  }
  void* block = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&block, round_up(static_cast<Index>(bytes), 16),
                                                     arena.pool.get(), state.stream->get());
  if (status != cudaSuccess) {
    arena.in_use -= bytes;
    check(status, fmt::format("allocate {} bytes on cuda:{}", bytes, state.device).c_str());
  }
  state.peak = std::max(state.peak.load(), state.in_use += bytes);
  return {
      std::shared_ptr<void>(block, [state = state_, bytes](void* freed) { state->release(freed, bytes); }),
      bytes};
}

std::size_t DevicePool::peak_bytes() const { return state_->peak; }

SharedBuffer scratch(StreamRef stream, std::size_t bytes, DevicePool* pool) {
  static std::mutex mutex;
  static std::map<std::pair<int, unsigned long long>, WeakBuffer> buffers;

  // Unlike the handle, the id tells the threads' own streams apart and is never used again.
  unsigned long long stream_id = 0;
  check(cudaStreamGetId(stream.get(), &stream_id), "identify a stream");
  const std::scoped_lock lock(mutex);
  std::erase_if(buffers, [](const auto& entry) { return entry.second.lock().size() == 0; });
  WeakBuffer& known = buffers[{current_device(), stream_id}];
  SharedBuffer buffer = known.lock();
  if (buffer.size() < bytes) {
    buffer = pool != nullptr ? pool->allocate(bytes) : SharedBuffer(bytes);
    known = WeakBuffer(buffer);
  }
  return buffer;
}

struct PinnedPool::State {
  std::mutex mutex;
  std::multimap<std::size_t, std::shared_ptr<void>> idle;
  std::size_t idle_bytes = 0;
  std::size_t idle_limit = 0;

  std::shared_ptr<void> take(std::size_t capacity) {
    const std::scoped_lock lock(mutex);
    auto found = idle.extract(capacity);
    if (!found) return {};
    idle_bytes -= capacity;
    return std::move(found.mapped());
  }

  void keep(const std::shared_ptr<void>& block, std::size_t capacity) {
    const std::scoped_lock lock(mutex);
    if (idle_bytes + capacity > idle_limit) return;
    idle_bytes += capacity;
    idle.emplace_hint(idle.lower_bound(capacity), capacity, block);  // The last in is the first out.
  }
};

PinnedPool::PinnedPool(std::size_t idle_limit) : state_(std::make_shared<State>()) {
  state_->idle_limit = idle_limit;
}

std::shared_ptr<void> PinnedPool::allocate(std::size_t bytes) {
  // Few sizes, so that blocks get reused.
  constexpr std::size_t smallest = std::size_t{64} << 10U;
  constexpr std::size_t slab_bytes = std::size_t{4} << 20U;
  const std::size_t capacity = std::bit_ceil(std::max(bytes, smallest));
  std::shared_ptr<void> block = state_->take(capacity);
  if (!block) {
    // Pinning and unpinning stall every stream, whatever the size, so small blocks are cut from one.
    const std::size_t count =
        std::clamp<std::size_t>(std::min(slab_bytes, state_->idle_limit) / capacity, 1, 16);
    const std::shared_ptr<void> slab = allocate_pinned(count * capacity);
    for (std::size_t i = 1; i < count; ++i)
      state_->keep({slab, static_cast<std::byte*>(slab.get()) + i * capacity}, capacity);
    block = slab;
  }
  void* const address = block.get();
  return {address,
          [state = state_, block = std::move(block), capacity](void*) { state->keep(block, capacity); }};
}

}  // namespace facemill::cuda
