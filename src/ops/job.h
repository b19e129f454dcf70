// An op is a struct of plain data, called a job, that says how to compute one element of its result. That
// one definition is the op's plain reference, and compiles for the host and for CUDA alike. A back end runs
// it as it stands, unless it has faster code for that type of job.
#pragma once

#include <concepts>
#include <type_traits>

#include "core/data_type.h"

namespace facemill::ops {

/// The grid of calls that make up a job. Neighbours along x should touch neighbouring memory.
struct Extent {
  Index width = 0;
  Index height = 1;
};

/// `job(x, y)` is called once for each point of `job.extent()`, in any order and in parallel, so no call
/// may read what another writes. Both functions are FM_HOST_DEVICE. Pointers are into the back end's memory.
template <class T>
concept Job = std::is_trivially_copyable_v<T> && requires(const T job, Index x, Index y) {
  { job.extent() } -> std::same_as<Extent>;
  job(x, y);
};

template <Job... Jobs>
struct JobList {};

}  // namespace facemill::ops
