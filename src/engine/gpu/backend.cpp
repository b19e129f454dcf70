#include <fmt/format.h>

#include <cstring>
#include <mutex>
#include <unordered_map>

#include "core/error.h"
#include "cuda/context.h"
#include "cuda/device.h"
#include "cuda/mirrored_buffer.h"
#include "cuda/transfer.h"
#include "engine/gpu/fuse.h"
#include "engine/gpu/joined_jobs.h"
#include "engine/gpu/library_jobs.h"
#include "engine/gpu/open.h"
#include "engine/gpu/warps.h"
#include "kernels/attention.h"
#include "kernels/jobs.h"
#include "kernels/jpeg_jobs.h"
#include "kernels/lines.h"
#include "kernels/probe.h"
#include "kernels/wide.h"
#include "ops/graph/graph_jobs.h"

namespace facemill::gpu {
namespace {

using cuda::DevicePtr;

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr std::size_t idle_pinned_bytes = 1024 * mebibyte;
/// Larger downloads go to ordinary memory, since pinning it would take longer than the copy.
constexpr std::size_t most_pinned_bytes = 64 * mebibyte;

/// One for all workers, so that a batch of large results finds blocks to use again: unpinning stalls the
/// card.
std::shared_ptr<cuda::PinnedPool> shared_pinned_pool() {
  static std::mutex mutex;
  static std::weak_ptr<cuda::PinnedPool> known;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<cuda::PinnedPool> pool = known.lock();
  if (!pool) known = pool = std::make_shared<cuda::PinnedPool>(idle_pinned_bytes);
  return pool;
}

/// It holds some twenty photos' activations, which fill the largest GPU while other workers use it too.
std::size_t activation_budget(const cuda::Options& options) {
  constexpr std::size_t most = 320 * mebibyte;
  std::size_t planned = options.planned_memory != 0 ? options.planned_memory : options.max_memory;
  if (planned == 0) planned = cuda::free_memory() / 2;
  return std::min(most, planned / 3);
}

class CudaMirror final : public Mirror {
 public:
  explicit CudaMirror(cuda::MirroredBuffer buffer) : buffer_(std::move(buffer)) {}

  std::span<const float> read_on_host() override { return buffer_.read_on_host(); }
  std::span<float> edit_on_host() override { return buffer_.edit_on_host(); }
  float* edit_on_device() override { return buffer_.edit_on_device().data().get(); }

 private:
  cuda::MirroredBuffer buffer_;
};

class CudaBackend final : public Backend {
 public:
  /// The device must be current.
  explicit CudaBackend(const cuda::Options& options)
      : context_(options),
        traits_{.name = fmt::format("cuda:{}", options.device),
                .activations = options.precision,
                .activation_budget = activation_budget(options),
                .codes_jpegs = true,
                .driver = {cuda::current_context(), context_.stream().get()}} {
    for (const auto list :
         {kernels::graph_job_launchers, kernels::picture_job_launchers, kernels::jpeg_job_launchers,
          kernels::face_job_launchers, kernels::training_job_launchers}) {
      for (const kernels::JobLauncher& launcher : list()) launchers_.emplace(launcher.type, launcher.launch);
    }
  }

  using Backend::allocate;
  using Backend::download;
  using Backend::upload;

  const Traits& traits() const override { return traits_; }

  Buffer allocate(std::size_t bytes) override { return selected().pool().allocate(bytes).owner(); }
  std::unique_ptr<Mirror> mirror(std::size_t floats) override {
    return std::make_unique<CudaMirror>(
        cuda::MirroredBuffer(selected().pool().allocate(floats * sizeof(float)), context_.stream()));
  }
  std::size_t peak_bytes() const override { return context_.pool().peak_bytes(); }

  void wait() override { selected().staging().drain(); }

  Picture upload(const Image& image) override {
    Picture picture = allocate(image.pixels.size, image.pixels.format);
    upload(bytes_of(picture), {image.pixels.row(0), image.pixels.bytes()});
    return picture;
  }

  std::vector<Image> download(std::span<const Picture> pictures) override {
    const cuda::StreamRef stream = selected().stream();
    // All memory first: should that fail, no copy is left writing to blocks that were given back.
    std::vector<Image> images;
    for (const Picture& picture : pictures) {
      const std::size_t bytes = picture.pixels.bytes();
      Image& image = images.emplace_back(Image{
          picture.pixels, bytes <= most_pinned_bytes ? pinned_->allocate(bytes) : allocate_host(bytes)});
      image.pixels.data = image.owner.get();
    }
    for (std::size_t i = 0; i < images.size(); ++i) {
      cuda::copy(images[i].pixels.data, DevicePtr<const void>(pictures[i].pixels.data),
                 images[i].pixels.bytes(), stream);
    }
    wait();
    return images;
  }

  std::optional<Stage> fuse(const net::Graph& graph, std::size_t first) override {
    std::optional<Stage> layers = fuse_layers(*this, selected(), graph, first);
    return layers ? std::move(layers) : join_jobs(*this, context_, graph, first);
  }

 private:
  cuda::Context& selected() {
    cuda::select_device(context_.options().device);
    return context_;
  }

  void upload_bytes(Span<std::uint8_t> to, ByteView host) override {
    selected().staging().upload(DevicePtr(to.data()), host.data(), host.size());
  }

  void download_bytes(std::span<std::uint8_t> host, Span<const std::uint8_t> from) override {
    const std::size_t bytes = host.size();
    if (bytes == 0) return;
    const std::shared_ptr<void> pinned = bytes <= most_pinned_bytes ? pinned_->allocate(bytes) : nullptr;
    cuda::copy(pinned ? pinned.get() : host.data(), DevicePtr(from.data()), bytes, selected().stream());
    wait();
    if (pinned) std::memcpy(host.data(), pinned.get(), bytes);
  }

  void copy_bytes(Span<std::uint8_t> to, Span<const std::uint8_t> from) override {
    cuda::copy(DevicePtr(to.data()), DevicePtr(from.data()), to.size(), selected().stream());
  }

  void zero_bytes(Span<std::uint8_t> to) override {
    cuda::fill(DevicePtr(to.data()), 0, to.size(), selected().stream());
  }

  void run_jobs(ops::JobSpan jobs) override {
    cuda::Context& context = selected();
    const auto launcher = launchers_.find(jobs.type());
    if (launcher == launchers_.end())
      throw FatalError(fmt::format("the job {} is in no list of jobs", jobs.type().name()));
    // A faster route takes the jobs that it can, and leaves the rest to run as they stand.
    const auto try_first =
        [&]<class Job>(std::vector<Job> (*faster)(Backend&, cuda::Context&, std::span<const Job>)) {
          if (!jobs.holds<Job>()) return false;
          const std::vector<Job> rest = faster(*this, context, jobs.as<Job>());
          launcher->second(context.staging(), ops::JobSpan(std::span(rest)));
          return true;
        };
    if (try_first(resample) || try_first(widen<ops::Binary>) || try_first(widen<ops::Interpolate>) ||
        try_first(widen<ops::Convert>) || try_first(widen<ops::Unary>) ||
        try_first(widen<ops::StridedCopy>) || try_first(widen<ops::FinishConv>) ||
        try_first(widen<ops::ConvTranspose>) || try_first(standardize) || try_first(soften) ||
        try_first(attend) || try_first(convolve) || try_first(find_input_gradients) ||
        try_first(find_weight_gradients) || try_first(multiply_matrices))
      return;
    launcher->second(context.staging(), jobs);
  }

  template <class Job>
  static std::vector<Job> widen(Backend& /*backend*/, cuda::Context& context, std::span<const Job> jobs) {
    return kernels::launch_wide(context.staging(), jobs);
  }

  static std::vector<ops::Standardize> standardize(Backend& /*backend*/, cuda::Context& context,
                                                   std::span<const ops::Standardize> jobs) {
    return kernels::launch_lines(context.staging(), context.pool(), jobs);
  }
  static std::vector<ops::Softmax> soften(Backend& /*backend*/, cuda::Context& context,
                                          std::span<const ops::Softmax> jobs) {
    return kernels::launch_lines(context.staging(), jobs);
  }
  static std::vector<ops::Attention> attend(Backend& /*backend*/, cuda::Context& context,
                                            std::span<const ops::Attention> jobs) {
    return kernels::launch_attention(context.staging(), jobs);
  }

  cuda::Context context_;
  std::shared_ptr<cuda::PinnedPool> pinned_ = shared_pinned_pool();
  Traits traits_;
  std::unordered_map<std::type_index, decltype(kernels::JobLauncher::launch)> launchers_;
};

}  // namespace

cuda::Inventory inventory() {
  try {
    return {.gpus = cuda::list_devices(), .has_cudnn = cuda::cudnn_is_installed};
  } catch (const DeviceError& error) {
    return {.why_none = error.what()};
  }
}

cuda::Trial try_out(int device) {
  using enum cuda::Trial::Outcome;
  cuda::Trial trial{cannot_open};
  try {
    if (!cuda::has_memory_pools(device)) return {no_pools};
    cuda::select_device(device);
    const cuda::SharedBuffer flag(sizeof(int));
    trial = {no_code, "", cuda::free_memory()};
    kernels::launch_probe(flag.data().as<int>());
    cuda::synchronise_device(device);
    trial.outcome = works;
  } catch (const FatalError& error) {
    trial.cause = error.what();
  }
  return trial;
}

std::unique_ptr<Backend> open_backend(const cuda::Options& options) {
  cuda::describe_device(options.device);  // For its message, if there is no such card.
  cuda::select_device(options.device);
  cuda::use_blocking_sync(options.device);
  return std::make_unique<CudaBackend>(options);
}

}  // namespace facemill::gpu
