// Runs jobs on the host, as they stand.
#pragma once

#include <algorithm>
#include <typeindex>
#include <vector>

#include "ops/job.h"

namespace facemill {

/// The plain loop for one type of job.
struct JobLoop {
  std::type_index type;
  // Both take one job.
  ops::Extent (*extent)(ops::JobSpan job);
  /// Makes the calls from `first` up to `last`, counting along the rows of the job's extent.
  void (*run)(ops::JobSpan job, Index first, Index last);

  /// Throws FatalError if the type is in none of the lists in ops/KIND/KIND_jobs.h.
  static const JobLoop& of(std::type_index type);

  Index calls(ops::JobSpan job) const {
    const ops::Extent grid = extent(job);
    return grid.width * grid.height;
  }
};

template <ops::Job Job>
void run_calls(ops::JobSpan one, Index first, Index last) {
  if (first >= last) return;
  // A copy, so that the compiler knows that no store changes the job.
  const Job job = one.as<Job>().front();
  const Index width = job.extent().width;
  for (Index y = first / width; y * width < last; ++y) {
    const Index end = std::min(width, last - y * width);
    for (Index x = std::max<Index>(0, first - y * width); x < end; ++x) job(x, y);
  }
}

template <ops::Job... Jobs>
std::vector<JobLoop> loops_of(ops::JobList<Jobs...> /*list*/) {
  return {JobLoop{typeid(Jobs), [](ops::JobSpan one) { return one.as<Jobs>().front().extent(); },
                  run_calls<Jobs>}...};
}

// Each list has a file of its own, so that a change to one job recompiles little.
std::vector<JobLoop> face_loops();
std::vector<JobLoop> graph_loops();
std::vector<JobLoop> jpeg_loops();
std::vector<JobLoop> picture_loops();
std::vector<JobLoop> training_loops();

}  // namespace facemill
