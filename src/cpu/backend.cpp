#include "backend/job_loop.h"
#include "backend/reference.h"
#include "cpu/open.h"

namespace facemill::cpu {
namespace {

class CpuBackend final : public ReferenceBackend {
 public:
  explicit CpuBackend(std::shared_ptr<ThreadPool> pool)
      : ReferenceBackend({.name = "cpu", .activation_budget = std::size_t{4} << 20}, HostMemory::Reuse::pool),
        pool_(std::move(pool)) {}

 private:
  void run_jobs(std::type_index type, const void* jobs, std::size_t count) override {
    const JobLoop& loop = JobLoop::of(type);
    for (std::size_t i = 0; i < count; ++i) {
      const void* job = loop.job(jobs, i);
      pool_->for_ranges(loop.calls(job), 4096, [&](Index first, Index last) { loop.run(job, first, last); });
    }
  }

  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace

std::unique_ptr<Backend> open_backend(std::shared_ptr<ThreadPool> pool) {
  return std::make_unique<CpuBackend>(pool ? std::move(pool) : std::make_shared<ThreadPool>(1));
}

}  // namespace facemill::cpu
