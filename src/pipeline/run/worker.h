// A batch goes onto a back end, through the face stage and the steps, and its products come back.
#pragma once

#include "pipeline/faces/face_tools.h"
#include "pipeline/run/encoder.h"
#include "pipeline/run/loader.h"
#include "pipeline/run/worker_turns.h"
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
    WorkerTurns& turns;
  };

  /// It holds about `crop_bytes` of one photo's crops at a time.
  Worker(const Plan& plan, Backend& backend, const Services& services, std::size_t crop_bytes);

  /// Splits the batch where the device runs out of memory or a step throws InputError, until the task at
  /// fault stands alone. Returns the most tasks that went through the chain at once.
  std::size_t process(Tasks tasks);
  /// How long it has waited for its back end to decode JPEGs.
  double decoding_seconds() const { return loader_.decoding_seconds(); }

 private:
  std::size_t process_or_split(Tasks tasks);
  void process_alone(Task& task);
  /// Leaves the records as they were if it throws. An attempt that `saves_memory` leaves JPEGs to the host.
  void attempt(Tasks tasks, bool saves_memory = false);

  void load(Tasks tasks);
  void provide_faces_for(std::size_t link, Tasks tasks);
  void run_chain(std::size_t first_link, Tasks tasks);
  void run_in_portions(std::size_t link, Tasks tasks);
  void run_link(std::size_t link, Tasks tasks);
  NoFace no_face_for(const Task& task) const;
  void obey_no_face(Task& task, std::vector<View> given) const;

  const Plan& plan_;
  Backend& backend_;
  const Encoder& encoder_;
  Stats& stats_;
  WorkerTurns& turns_;
  std::size_t crop_bytes_;
  bool codes_jpegs_ = false;  ///< Whether the back end does, in this attempt.
  Workbench workbench_;
  FaceTools& tools_;
  Loader loader_;
  std::vector<std::unique_ptr<Step>> steps_;  ///< A step that is all in the face stage is null.
};

}  // namespace facemill::pipeline
