// The threads between the source and the commit.
//
// On the CPU, each of --threads workers takes one photo at a time through every stage. With GPUs, readers and
// encoders keep the host's cores busy, and a few workers a GPU take batches.
#pragma once

#include <functional>
#include <future>
#include <list>

#include "pipeline/run/clip_run.h"
#include "pipeline/run/decoder_balance.h"
#include "pipeline/run/encoder.h"
#include "pipeline/run/run.h"
#include "pipeline/run/scheduler.h"
#include "pipeline/run/worker_turns.h"
#include "pipeline/sources/reader.h"

namespace facemill::cpu {
class ThreadPool;
}

namespace facemill::pipeline {

using OpenGpu = std::function<std::unique_ptr<Backend>(const cuda::Options&)>;

class Threads {
 public:
  Threads(const Plan& plan, Scheduler& scheduler, Reader& reader, const Encoder& encoder, OutputFiles& files,
          Stats& stats);
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads();

  /// What `work` throws stops the run. Any of the run's threads may call it.
  void start(std::function<void()> work);
  ClipDevices start_on_cpu(std::size_t workers);
  ClipDevices start_on_gpus(const std::vector<int>& gpus, const Gpus& driver);
  /// Stops the scheduler, and waits for all threads.
  void join();
  /// Stops the scheduler, and says whether all threads have ended in that time.
  bool end_within(std::chrono::seconds patience);

 private:
  void work_on_cpu(const std::shared_ptr<cpu::ThreadPool>& pool);
  void read();
  bool is_decoded_on_host(const Task& task) const;
  void work_on_gpu(Backend& backend, std::size_t memory, std::size_t output_bytes);
  void encode();

  const Plan& plan_;
  Scheduler& scheduler_;
  Reader& reader_;
  const Encoder& encoder_;
  OutputFiles& files_;
  Stats& stats_;
  std::size_t cores_;
  DecoderBalance balance_;
  WorkerTurns turns_;
  std::timed_mutex mutex_;
  std::list<std::future<void>> started_;
};

}  // namespace facemill::pipeline
