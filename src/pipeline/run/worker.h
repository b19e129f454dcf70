// The second stage: a batch goes onto a back end and through the chain, and its products come back.
#pragma once

#include "pipeline/sinks/encoder.h"
#include "pipeline/sources/reader.h"

namespace facemill::pipeline {

/// For one thread.
class Worker {
 public:
  /// What all workers share.
  struct Services {
    const Reader& reader;
    const Encoder& encoder;
    OutputFiles& files;
    Stats& stats;
  };

  /// It holds about `crop_bytes` of one photo's crops at a time.
  Worker(const Settings& settings, Backend& backend, const Services& services, std::size_t crop_bytes);

  /// Splits the batch where the device runs out of memory or a step throws InputError, until the task at
  /// fault stands alone. Returns the most tasks that went through the chain at once.
  std::size_t process(Tasks tasks);

 private:
  std::size_t process_or_split(Tasks tasks);
  void process_alone(Task& task);
  /// Leaves the records as they were if it throws.
  void attempt(Tasks tasks);

  void load(Tasks tasks);
  void load_frames(Tasks tasks);
  std::vector<Task*> decode_on_device(Tasks tasks);
  void run_chain(std::size_t first_link, Tasks tasks);
  void run_in_portions(std::size_t link, Tasks tasks);
  void run_link(std::size_t link, Tasks tasks);
  NoFace no_face_for(const Task& task) const;
  void obey_no_face(Task& task, std::vector<View> given) const;

  const Settings& settings_;
  Backend& backend_;
  const Reader& reader_;
  const Encoder& encoder_;
  Stats& stats_;
  std::size_t crop_bytes_;
  Workbench workbench_;
  std::vector<std::unique_ptr<Step>> steps_;
};

}  // namespace facemill::pipeline
