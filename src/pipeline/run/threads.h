// The threads between the source and the commit.
//
// On the CPU, each of --threads workers takes one photo at a time through every stage. With GPUs, readers and
// encoders keep the host's cores busy, and a few workers a GPU take batches.
#pragma once

#include <functional>
#include <future>

#include "pipeline/faces/analysts.h"
#include "pipeline/run/scheduler.h"
#include "pipeline/sinks/encoder.h"
#include "pipeline/sources/reader.h"

namespace facemill::cpu {
class ThreadPool;
}

namespace facemill::pipeline {

using OpenGpu = std::function<std::unique_ptr<Backend>(const cuda::Options&)>;

class Threads {
 public:
  Threads(const Settings& settings, Scheduler& scheduler, Reader& reader, const Encoder& encoder,
          OutputFiles& files, Stats& stats);
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads();

  /// What `work` throws stops the run.
  void start(std::function<void()> work);
  /// Both return what a survey of clips is to use.
  AnalystDevices start_on_cpu(std::size_t workers);
  AnalystDevices start_on_gpus(const std::vector<int>& gpus, const OpenGpu& open);
  /// Stops the scheduler, and waits for all threads.
  void join();
  /// Stops the scheduler, and says whether all threads have ended in that time.
  bool end_within(std::chrono::seconds patience);

 private:
  void work_on_cpu(const std::shared_ptr<cpu::ThreadPool>& pool);
  void read();
  void work_on_gpu(Backend& backend, std::size_t max_memory, std::size_t output_bytes);
  void encode();

  const Settings& settings_;
  Scheduler& scheduler_;
  Reader& reader_;
  const Encoder& encoder_;
  OutputFiles& files_;
  Stats& stats_;
  std::size_t cores_;
  /// `Traits::decodes_from`. Readers start before any back end can say, so this begins as a hope.
  std::atomic<Index> device_decodes_from_;
  std::vector<std::future<void>> started_;
};

}  // namespace facemill::pipeline
