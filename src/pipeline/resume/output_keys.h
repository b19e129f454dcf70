#pragma once

#include "pipeline/plan/plan.h"

namespace facemill::pipeline {

/// The hashes that stand for output files, in memory and in the journal.
class OutputKeys {
 public:
  explicit OutputKeys(const Plan& plan);

  std::uint64_t of_canonical(std::string_view path) const;
  /// Empty unless `path` lies in the folder that this link writes to.
  std::optional<std::uint64_t> of(std::size_t link, std::string_view path) const;
  const std::string& canonical_folder(std::size_t link) const { return folders_[link].canonical; }

 private:
  struct Folder {
    std::string spelled;
    std::string canonical;  ///< Empty if the link writes no files.
  };

  std::string home_;  ///< The records' folder, with a slash.
  std::vector<Folder> folders_;
};

}  // namespace facemill::pipeline
