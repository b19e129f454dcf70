// What a container or a batch system leaves to this process.
#pragma once

#include <optional>
#include <string>

namespace facemill {

struct Quota {
  std::optional<int> cores;
  std::optional<std::size_t> memory;  ///< In bytes.
};

/// The tightest limits of this process's control groups, of version 1 or 2, and of the groups above them.
/// `root` holds proc/ and sys/.
Quota read_quota(const std::string& root = "");

/// The cores that this process may run on, or fewer if it has a smaller quota.
int usable_cores();
/// The machine's memory in bytes, or less if the process has a smaller quota.
std::size_t usable_memory();

/// For memory that is yet to be touched. The advice may go unheeded.
void ask_for_huge_pages(void* start, std::size_t bytes);

}  // namespace facemill
