// The JPEG jobs that gain from a block's shared memory have kernels here, which call the jobs' own code.
#include "kernels/jobs.cuh"
#include "kernels/jpeg_jobs.h"
#include "ops/jpeg/jpeg_jobs.h"

namespace facemill::kernels {
namespace {

constexpr int warp_lanes = 32;

/// A batch of small photos has few pieces, and small blocks spread them over all multiprocessors.
constexpr int piece_threads = 128;

/// The whole block must call it.
__device__ const ops::CodeBook* book_in_shared(const ops::CodeBook* book) {
  __shared__ ops::CodeBook copy;
  for (int i = threadIdx.x; i < sizeof copy / sizeof(uint4); i += blockDim.x)
    reinterpret_cast<uint4*>(&copy)[i] = reinterpret_cast<const uint4*>(book)[i];
  __syncthreads();
  return &copy;
}

template <class Job>
__global__ void __launch_bounds__(piece_threads) pieces_kernel(const __grid_constant__ Ragged<Job> jobs) {
  const Placed<Job>& mine = jobs.mine_in_shared();
  Job job = mine.item;
  job.scan.book = book_in_shared(job.scan.book);
  const int piece = (blockIdx.x - mine.first_block) * piece_threads + threadIdx.x;
  if (piece < job.scan.piece_count) job(piece, 0);
}

/// So many pieces settle together: 4 MB of a scan.
constexpr int settled_at_once = 8192;
/// In a turn, each thread measures one piece. A photo takes about five. A flat margin repeats without ever
/// falling into step, and takes a turn for each of its pieces. This many last about as long as the host needs
/// for the same data, so the file is then left to it.
constexpr int most_turns = 400;

__global__ void __launch_bounds__(job_threads)
    settle_kernel(const __grid_constant__ Ragged<ops::SettlePieces> jobs) {
  __shared__ std::uint16_t wrong[settled_at_once];
  __shared__ int wrong_count;
  ops::PiecedScan scan = jobs.mine_in_shared().item.scan;
  scan.book = book_in_shared(scan.book);
  for (int first = 0; first < scan.piece_count; first += settled_at_once) {
    const int end = min(first + settled_at_once, scan.piece_count);
    for (int turns = 0, count = 1; count > 0; turns += (count + job_threads - 1) / job_threads) {
      if (turns > most_turns) return;
      if (threadIdx.x == 0) wrong_count = 0;
      __syncthreads();
      // This half of a round writes only starts, and the other half only ends.
      for (int piece = first + threadIdx.x; piece < end; piece += job_threads) {
        if (scan.is_in_step(piece)) continue;
        scan.pieces[piece].start = scan.pieces[piece - 1].end;
        wrong[atomicAdd(&wrong_count, 1)] = static_cast<std::uint16_t>(piece - first);
      }
      __syncthreads();
      count = wrong_count;
      for (int i = threadIdx.x; i < count; i += job_threads) ops::measure_piece(scan, first + wrong[i]);
      __syncthreads();
    }
  }
}

__global__ void __launch_bounds__(job_threads)
    running_sums_kernel(const __grid_constant__ Ragged<ops::RunningSums> jobs) {
  constexpr int each = 8;
  constexpr int warps = job_threads / warp_lanes;
  __shared__ Index warp_sums[warps];
  const ops::RunningSums job = jobs.mine_in_shared().item;
  const int lane = threadIdx.x % warp_lanes;
  const int warp = threadIdx.x / warp_lanes;
  Index total = 0;
  for (Index first = 0; first < job.count; first += job_threads * each) {
    const Index mine = first + threadIdx.x * each;
    Index values[each];
    Index own = 0;
#pragma unroll
    for (int i = 0; i < each; ++i) own += values[i] = mine + i < job.count ? job.values[mine + i] : 0;
    Index through_mine = own;
    for (int step = 1; step < warp_lanes; step *= 2) {
      const Index lower = __shfl_up_sync(~0U, through_mine, step);
      if (lane >= step) through_mine += lower;
    }
    if (lane == warp_lanes - 1) warp_sums[warp] = through_mine;
    __syncthreads();
    Index sum = total + through_mine - own;
    for (int other = 0; other < warps; ++other) {
      if (other < warp) sum += warp_sums[other];
      total += warp_sums[other];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (mine + i < job.count) job.values[mine + i] = sum;
      sum += values[i];
    }
  }
  if (threadIdx.x == 0 && job.total != nullptr) *job.total = total;
}

/// A warp of `join_kernel` makes a tile of this size, a row at a time.
constexpr int join_width = warp_lanes * ops::JoinPlanes::run;
constexpr int join_height = 16;
constexpr int join_warps = 4;

/// A row of RGB may start at any byte. It passes through shared memory, so that it is stored as neighbouring,
/// aligned words.
__global__ void __launch_bounds__(join_warps* warp_lanes)
    join_kernel(const __grid_constant__ Ragged<ops::JoinPlanes> jobs) {
  constexpr int row_words = join_width * 3 / 4;
  alignas(8) __shared__ std::uint32_t rows[join_warps][row_words + 2];
  const Placed<ops::JoinPlanes>& mine = jobs.mine_in_shared();
  const ops::JoinPlanes job = mine.item;
  const Size size = job.target.size;
  const int lane = threadIdx.x % warp_lanes;
  const int warp = threadIdx.x / warp_lanes;
  const int tile = (blockIdx.x - mine.first_block) * join_warps + warp;
  const int columns = (size.width + join_width - 1) / join_width;
  const int left = tile % columns * join_width;
  const int top = tile / columns * join_height;
  const int x = left + lane * ops::JoinPlanes::run;
  const int bytes = 3 * min(join_width, size.width - left);
  std::uint32_t* const row = rows[warp];

  for (int y = top; y < min(top + join_height, size.height); ++y) {
    if (job.planes.frame.components == 1) {
      if (x < size.width) job(x / ops::JoinPlanes::run, y);
      continue;
    }
    if (x < size.width) {
      const std::array<ops::Words<2>, 3> colours = job.colours(x, y);
#pragma unroll
      for (int i = 0; i < 3; ++i) colours[i].store(row + 6 * lane + 2 * i);
    }
    __syncwarp();
    std::uint8_t* const to = job.target.row(y) + 3 * left;
    const int head = -reinterpret_cast<std::uintptr_t>(to) % 4;
    const int words = (bytes - head) / 4;
#pragma unroll
    for (int turn = 0; turn < row_words / warp_lanes; ++turn) {
      const int i = turn * warp_lanes + lane;
      if (i < words)
        reinterpret_cast<std::uint32_t*>(to + head)[i] = __funnelshift_r(row[i], row[i + 1], 8 * head);
    }
    const int odd_byte = lane < head ? lane : 4 * words + lane;
    if (odd_byte < bytes) to[odd_byte] = reinterpret_cast<const std::uint8_t*>(row)[odd_byte];
    __syncwarp();
  }
}

/// In a loop over several calls, the compiler would keep a DCT's whole table in registers.
template <class Job>
__global__ void __launch_bounds__(job_threads) one_call_kernel(const __grid_constant__ Ragged<Job> jobs) {
  const Placed<Job>& mine = jobs.mine_in_shared();
  run_calls(mine.item, blockIdx.x - mine.first_block, 1);
}

/// A few symbols make up most of a scan, so counting them in device memory would queue every thread.
__global__ void __launch_bounds__(job_threads)
    count_symbols_kernel(const __grid_constant__ Ragged<ops::CountSymbols> jobs) {
  constexpr int symbols = 256;
  static_assert(job_threads == symbols);
  __shared__ ops::PerSymbol<int> counts;
  for (std::array<int, symbols>& table : counts) table[threadIdx.x] = 0;
  const Placed<ops::CountSymbols>& mine = jobs.mine_in_shared();
  const ops::CountSymbols job{mine.item.mcus, &counts};
  const Index mcu = Index{blockIdx.x - mine.first_block} * job_threads + threadIdx.x;
  if (mcu < job.extent().width) job(mcu, 0);
  __syncthreads();
  for (int table = 0; table < counts.size(); ++table) {
    const int count = counts[table][threadIdx.x];
    if (count > 0) atomicAdd(&(*mine.item.counts)[table][threadIdx.x], count);
  }
}

template <class Job, class BlocksFor>
void launch_own(void (*kernel)(Ragged<Job>), int threads, cuda::Staging& staging, ops::JobSpan jobs,
                BlocksFor blocks_for) {
  launch_ragged(typeid(Job).name(), staging, jobs.as<Job>(), blocks_for,
                [&](const Ragged<Job>& ragged, unsigned blocks) {
                  kernel<<<blocks, threads, 0, staging.stream().get()>>>(ragged);
                });
}

template <ops::Job Job>
void launch_jpeg_jobs(cuda::Staging& staging, ops::JobSpan jobs) {
  const auto a_thread_a_call = [](int threads) {
    return [threads](const Job& job) { return ceil_div(job.extent().width * job.extent().height, threads); };
  };
  if constexpr (std::is_same_v<Job, ops::GuessPieces> || std::is_same_v<Job, ops::ReadPieces>) {
    launch_own(pieces_kernel<Job>, piece_threads, staging, jobs, a_thread_a_call(piece_threads));
  } else if constexpr (std::is_same_v<Job, ops::ForwardDct>) {
    launch_own(one_call_kernel<Job>, job_threads, staging, jobs, a_thread_a_call(job_threads));
  } else if constexpr (std::is_same_v<Job, ops::CountSymbols>) {
    launch_own(count_symbols_kernel, job_threads, staging, jobs, a_thread_a_call(job_threads));
  } else if constexpr (std::is_same_v<Job, ops::SettlePieces>) {
    launch_own(settle_kernel, job_threads, staging, jobs, a_thread_a_call(1));
  } else if constexpr (std::is_same_v<Job, ops::RunningSums>) {
    launch_own(running_sums_kernel, job_threads, staging, jobs, a_thread_a_call(1));
  } else if constexpr (std::is_same_v<Job, ops::JoinPlanes>) {
    launch_own(join_kernel, join_warps * warp_lanes, staging, jobs, [](const Job& job) {
      const Size size = job.target.size;
      return ceil_div(ceil_div(size.width, join_width) * ceil_div(size.height, join_height), join_warps);
    });
  } else {
    launch_jobs<Launch::together, Job>(staging, jobs);
  }
}

template <ops::Job... Jobs>
std::vector<JobLauncher> jpeg_launchers_for(ops::JobList<Jobs...> /*list*/) {
  return {JobLauncher{typeid(Jobs), launch_jpeg_jobs<Jobs>}...};
}

}  // namespace

std::vector<JobLauncher> jpeg_job_launchers() { return jpeg_launchers_for(ops::JpegJobs{}); }

}  // namespace facemill::kernels
