#include "pipeline/resume/output_keys.h"

#include "core/hash.h"
#include "core/paths.h"

namespace facemill::pipeline {

OutputKeys::OutputKeys(const Plan& plan)
    : home_(join(canonical_path(std::string(folder_of(plan.records))), "")) {
  for (const Link& link : plan.chain) {
    Folder& folder = folders_.emplace_back();
    if (link.destination && link.destination->kind != Destination::Kind::stream)
      folder = {link.destination->folder, canonical_path(link.destination->folder)};
  }
}

std::uint64_t OutputKeys::of_canonical(std::string_view path) const {
  // From the records' folder where it can be, so that a job can be moved and then resumed.
  return hash_of(path.substr(path.starts_with(home_) ? home_.size() : 0));
}

std::optional<std::uint64_t> OutputKeys::of(std::size_t link, std::string_view path) const {
  const Folder& folder = folders_[link];
  const std::string prefix = join(folder.spelled, "");
  if (folder.canonical.empty() || !path.starts_with(prefix)) return {};
  return of_canonical(join(folder.canonical, safe_name(path.substr(prefix.size()))));
}

}  // namespace facemill::pipeline
