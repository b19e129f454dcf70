#include "pipeline/run/threads.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "core/paths.h"
#include "core/system/signals.h"
#include "engine/cpu/open.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/run/worker.h"

namespace facemill::pipeline {
namespace {

using Stage = Ticket::Stage;

/// Encoders can fill every core, and the GPU idles whenever a worker has to wait for one. On Linux, niceness
/// belongs to the thread.
void yield_to_other_threads() {
  constexpr int niceness = 5;
  [[maybe_unused]] const int now = ::nice(niceness);
}

std::size_t pixel_bytes(const Task& task) {
  return task.file.info.stored_size.area() * task.file.info.pixel_format.bytes();
}

/// How many photos the next batch may have, from how the last one went.
std::size_t next_batch_size(Tasks batch, std::size_t limit, std::size_t fitted, std::size_t output_bytes) {
  std::size_t made = 1;
  for (const Task* task : batch) made += task->bytes();
  // After running out of memory, it creeps up again.
  const std::size_t by_device = fitted < batch.size() ? fitted : limit + limit / 8 + 1;
  return std::clamp<std::size_t>(std::min(by_device, output_bytes * batch.size() / made), 1,
                                 tuning::batch_photos);
}

DecoderBalance::Load work_done(Tasks batch, double seconds, double decoding_seconds) {
  DecoderBalance::Load load{.seconds = seconds, .decoding_seconds = decoding_seconds};
  for (const Task* task : batch) {
    const Index pixels = task->file.info.stored_size.area();
    load.pixels += pixels;
    if (task->file.decoded_on_device) load.decoded_pixels += pixels;
  }
  return load;
}

/// There is none where a frame might be wanted on another card, or where memory is limited: a decoder takes
/// its own.
OpenCard card_for_clips(const std::vector<int>& gpus, const Plan& plan, const OpenGpu& open) {
  const bool is_one_card = std::ranges::count(gpus, gpus.front()) == std::ssize(gpus);
  if (!is_one_card || plan.device.gpu.max_memory != 0 || plan.codec == CodecChoice::host) return {};
  return [open, device = gpus.front()] { return open({.device = device}); };
}

}  // namespace

Threads::Threads(const Plan& plan, Scheduler& scheduler, Reader& reader, const Encoder& encoder,
                 OutputFiles& files, Stats& stats)
    : plan_(plan),
      scheduler_(scheduler),
      reader_(reader),
      encoder_(encoder),
      files_(files),
      stats_(stats),
      cores_(plan.device.threads),
      balance_(cores_) {}

Threads::~Threads() { join(); }

void Threads::join() {
  while (!end_within(tuning::stop_patience)) continue;
}

bool Threads::end_within(std::chrono::seconds patience) {
  scheduler_.stop();
  const Clock::time_point deadline = Clock::now() + patience;
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(started_, [&](const std::future<void>& thread) {
    return thread.wait_until(deadline) == std::future_status::ready;
  });
}

void Threads::start(std::function<void()> work) {
  // The lock is held while threads are waited for, and one of those may be the caller.
  std::unique_lock lock(mutex_, std::defer_lock);
  while (!lock.try_lock_for(tuning::tick)) {
    if (scheduler_.stopped()) throw Stopped();
  }
  started_.remove_if([](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  started_.push_back(std::async(std::launch::async, [this, work = std::move(work)] {
    block_signals_on_this_thread();
    try {
      work();
    } catch (const Stopped&) {
      scheduler_.stop();
    } catch (...) {
      scheduler_.stop(std::current_exception());
    }
  }));
}

ClipDevices Threads::start_on_cpu(std::size_t workers) {
  stats_.devices = fmt::format("cpu, {} threads", cores_);
  const auto pool = std::make_shared<cpu::ThreadPool>(plan_.device.threads);
  for (std::size_t i = 0; i < workers; ++i) start([this, pool] { work_on_cpu(pool); });
  return {cores_ * tuning::frames_for_a_thread};
}

void Threads::work_on_cpu(const std::shared_ptr<cpu::ThreadPool>& pool) {
  const std::unique_ptr<Backend> backend = cpu::open_backend(pool);
  Worker worker(plan_, *backend, {reader_, encoder_, files_, stats_, turns_},
                scheduler_.output_limit() / cores_);
  std::vector<Task*> none;
  while (true) {
    const std::vector<Task*> one = scheduler_.take_to_read(1, 1);
    Task& task = *one.front();
    const bool has_picture = reader_.read(task);
    if (has_picture)
      scheduler_.admit(task, task.bytes() + tuning::cpu_working_copies * pixel_bytes(task), none);
    const cpu::ThreadPool::Busy busy(*pool);
    if (has_picture && reader_.decode(task)) worker.process(one);
    if (task.ticket.work == Work::steps) encoder_.encode(task);
    scheduler_.pass(one, Stage::done);
  }
}

ClipDevices Threads::start_on_gpus(const std::vector<int>& gpus, const Gpus& driver) {
  const OpenGpu& open = driver.open;
  scheduler_.use_batches();
  for (const int gpu : gpus) {
    cuda::Options options = plan_.device.gpu;
    options.device = gpu;
    const std::size_t limit = options.max_memory != 0 ? options.max_memory : SIZE_MAX;
    const std::size_t memory =
        std::min(limit, driver.free_memory(gpu)) / std::count(gpus.begin(), gpus.end(), gpu);
    const std::size_t workers =
        std::clamp<std::size_t>(memory / tuning::least_worker_memory, 1, tuning::workers_per_gpu);
    options.planned_memory = std::max<std::size_t>(memory / workers, 1);
    const std::size_t output_bytes = scheduler_.output_limit() / (workers * gpus.size());
    balance_.add_workers(workers);
    stats_.devices += fmt::format("cuda:{} with {} workers, ", gpu, workers);
    for (std::size_t i = 0; i < workers; ++i) {
      start([this, open, options, output_bytes] {
        const std::unique_ptr<Backend> backend = stats_.open.time([&] { return open(options); });
        work_on_gpu(*backend, options.planned_memory, output_bytes);
      });
    }
  }
  stats_.devices += fmt::format("{} threads", cores_);
  for (std::size_t i = 0; i < cores_; ++i) {
    start([this] { read(); });
    start([this] { encode(); });
  }
  return {tuning::frames_for_a_gpu * gpus.size(), card_for_clips(gpus, plan_, open)};
}

void Threads::read() {
  while (true) {
    std::vector<Task*> ready;
    for (Task* task :
         scheduler_.take_to_read(plan_.codec == CodecChoice::host ? 1 : tuning::handful, cores_)) {
      bool has_picture = reader_.read(*task);
      const bool on_host = has_picture && is_decoded_on_host(*task);
      if (has_picture) scheduler_.admit(*task, task->bytes() + (on_host ? pixel_bytes(*task) : 0), ready);
      if (on_host) has_picture = reader_.decode(*task);
      has_picture ? ready.push_back(task) : scheduler_.pass({&task, 1}, Stage::encode);
    }
    scheduler_.pass(ready, Stage::work);
  }
}

bool Threads::is_decoded_on_host(const Task& task) const {
  if (!task.file.info.plain_jpeg || plan_.codec == CodecChoice::host) return true;
  return plan_.codec == CodecChoice::by_load && balance_.host_can_help() &&
         scheduler_.waits_for_workers(cores_);
}

void Threads::work_on_gpu(Backend& backend, std::size_t memory, std::size_t output_bytes) {
  Worker worker(plan_, backend, {reader_, encoder_, files_, stats_, turns_}, output_bytes);
  const Index most_pixels =
      plan_.faces.options.search.thorough() ? tuning::thorough_batch_pixels : tuning::batch_pixels;
  // It starts small, since nothing is known yet of how much the chain makes of a photo.
  Scheduler::BatchLimit limit{
      tuning::first_batch_photos,
      std::min(most_pixels, static_cast<Index>(memory / tuning::gpu_bytes_per_pixel))};
  std::size_t peak = 0;
  // The first batch also loads models and kernels, so it says nothing of the card's speed.
  for (bool is_warm = false;; is_warm = true) {
    const std::vector<Task*> batch = stats_.wait_for_batch.time([&] { return scheduler_.take_batch(limit); });
    Stopwatch working;
    const double decoded_before = worker.decoding_seconds();
    const std::size_t fitted = working.time([&] { return worker.process(batch); });
    if (is_warm && !batch.front()->frame)
      balance_.add(work_done(batch, working.seconds(), worker.decoding_seconds() - decoded_before));
    limit.photos = next_batch_size(batch, limit.photos, fitted, output_bytes);
    stats_.count_gpu_peak(backend.peak_bytes(), peak);
    scheduler_.pass(batch, batch.front()->ticket.work == Work::steps ? Stage::encode : Stage::done);
  }
}

void Threads::encode() {
  yield_to_other_threads();
  // Pictures take long enough to be worth spreading evenly.
  const bool makes_files = plan_.writes();
  while (true) {
    const std::vector<Task*> tasks =
        scheduler_.take_to_encode(makes_files ? 1 : tuning::handful, makes_files ? cores_ : 1);
    for (Task* task : tasks) encoder_.encode(*task);
    scheduler_.pass(tasks, Stage::done);
  }
}

}  // namespace facemill::pipeline
