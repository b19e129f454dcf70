#include "engine/runtime/reference.h"

#include <cstring>

#include "engine/runtime/job_loop.h"

namespace facemill {

ReferenceBackend::ReferenceBackend()
    : ReferenceBackend({.name = "reference", .activation_budget = std::size_t{64} << 20},
                       HostMemory::Reuse::never) {}

ReferenceBackend::ReferenceBackend(Traits traits, HostMemory::Reuse reuse)
    : traits_(std::move(traits)), memory_(reuse) {}

void ReferenceBackend::copy_bytes(Span<std::uint8_t> to, Span<const std::uint8_t> from) {
  if (to.size() > 0) std::memmove(to.data(), from.data(), to.size());
}

void ReferenceBackend::zero_bytes(Span<std::uint8_t> to) {
  if (to.size() > 0) std::memset(to.data(), 0, to.size());
}

std::vector<Image> ReferenceBackend::download(std::span<const Picture> pictures) {
  std::vector<Image> images;
  images.reserve(pictures.size());
  for (const Picture& picture : pictures) images.push_back({picture.pixels, picture.owner});
  return images;
}

void ReferenceBackend::run_jobs(ops::JobSpan jobs) {
  const JobLoop& loop = JobLoop::of(jobs.type());
  for (std::size_t i = 0; i < jobs.size(); ++i) loop.run(jobs.one(i), 0, loop.calls(jobs.one(i)));
}

}  // namespace facemill
