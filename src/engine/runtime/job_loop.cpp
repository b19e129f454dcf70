#include "engine/runtime/job_loop.h"

#include <string>
#include <unordered_map>

#include "core/error.h"

namespace facemill {

const JobLoop& JobLoop::of(std::type_index type) {
  static const auto loops = [] {
    std::unordered_map<std::type_index, JobLoop> all;
    for (const auto& list : {face_loops(), graph_loops(), jpeg_loops(), picture_loops(), training_loops()}) {
      for (const JobLoop& loop : list) all.emplace(loop.type, loop);
    }
    return all;
  }();
  const auto found = loops.find(type);
  if (found == loops.end()) throw FatalError(std::string("the job ") + type.name() + " is in no job list");
  return found->second;
}

}  // namespace facemill
