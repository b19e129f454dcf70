#include <doctest/doctest.h>

#include <map>

#include "core/paths.h"
#include "core/system/publish.h"
#include "core/system/resources.h"
#include "support/support.h"

namespace facemill {

namespace {

Quota quota_with(const std::map<std::string, std::string>& files) {
  const std::string root = test::temporary_path();
  for (const auto& [name, text] : files) publish_file(join(root, name), bytes_of(text), Replace::no);
  const Quota quota = read_quota(root);
  remove_tree(root);
  return quota;
}

TEST_CASE("the tightest of nested groups of version 2 holds") {
  const Quota quota = quota_with({{"proc/self/cgroup", "0::/slurm/job:1/step\n"},
                                  {"sys/fs/cgroup/slurm/cpu.max", "800000 100000\n"},
                                  {"sys/fs/cgroup/slurm/job:1/cpu.max", "250000 100000\n"},
                                  {"sys/fs/cgroup/slurm/job:1/memory.max", "2000000000\n"},
                                  {"sys/fs/cgroup/slurm/job:1/step/cpu.max", "max 100000\n"},
                                  {"sys/fs/cgroup/slurm/job:1/step/memory.max", "max\n"}});
  CHECK(quota.cores == 3);
  CHECK(quota.memory == 2'000'000'000);
}

TEST_CASE("a container of version 1 sees its own group at the top") {
  const Quota quota = quota_with({{"proc/self/cgroup", "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n"},
                                  {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n"},
                                  {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                                  {"sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824\n"}});
  CHECK(quota.cores == 2);
  CHECK(quota.memory == 1U << 30U);
}

TEST_CASE("without groups there is no quota") {
  const Quota quota =
      quota_with({{"proc/self/cgroup", "3:cpu:/\n"}, {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"}});
  CHECK(!quota.cores);
  CHECK(!quota.memory);
}

}  // namespace

}  // namespace facemill
