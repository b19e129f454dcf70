#include "core/system/resources.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/data_type.h"
#include "core/paths.h"
#include "core/text.h"

namespace facemill {

namespace {

template <class T>
void tighten(std::optional<T>& limit, Index value) {
  if (value > 0 && (!limit || static_cast<Index>(*limit) > value)) limit = static_cast<T>(value);
}

/// No limit is "max" or -1, and a file that is not there reads the same: as nothing above 0.
void read_group(const std::string& folder, Quota& quota) {
  Index time = 0;
  Index period = 0;
  std::ifstream(folder + "/cpu.max") >> time >> period;
  std::ifstream(folder + "/cpu.cfs_quota_us") >> time;
  std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  if (time > 0 && period > 0) tighten(quota.cores, ceil_div(time, period));
  for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
    Index bytes = 0;
    std::ifstream(folder + name) >> bytes;
    tighten(quota.memory, bytes);
  }
}

const Quota& own_quota() {
  static const Quota quota = read_quota();
  return quota;
}

}  // namespace

Quota read_quota(const std::string& root) {
  Quota quota;
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line is NUMBER:CONTROLLERS:PATH. Version 2 names no controllers, and is mounted at the top.
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> parts = split(line, ':');
    if (parts.size() < 3) continue;
    const std::string mount = fmt::format("{}/sys/fs/cgroup/{}", root, parts[1]);
    std::string_view path = std::string_view(line).substr(parts[0].size() + parts[1].size() + 2);
    for (; path.size() > 1; path = folder_of(path)) read_group(mount + std::string(path), quota);
    read_group(mount, quota);
  }
  return quota;
}

int usable_cores() {
  cpu_set_t allowed;
  const int cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::min(cores, own_quota().cores.value_or(cores));
}

std::size_t usable_memory() {
  static const auto machine = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return std::min(machine, own_quota().memory.value_or(machine));
}

void ask_for_huge_pages(void* start, std::size_t bytes) {
  const std::size_t skew =
      reinterpret_cast<std::uintptr_t>(start) % static_cast<std::size_t>(::getpagesize());
  ::madvise(static_cast<std::byte*>(start) - skew, bytes + skew, MADV_HUGEPAGE);
}

}  // namespace facemill
