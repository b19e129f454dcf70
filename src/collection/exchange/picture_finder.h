#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "collection/exchange/import.h"

namespace facemill::exchange {

/// Finds the files that labels are of, below the root or else near the labels.
class PictureFinder {
 public:
  struct Found {
    std::string path;  ///< If no file was found, it is where one was expected.
    std::string name;
  };

  /// Throws InputError if the labels leave their clip unnamed and there is not just one, or if the root is a
  /// file and the labels are of several.
  PictureFinder(const ImportSettings& settings, const std::vector<labels::Photo>& photos);

  Found find(const labels::Photo& photo) const;

 private:
  std::string only_clip() const;
  bool is_ambiguous(std::string_view tail) const;

  std::string root_;
  std::vector<std::string> folders_;
  std::string only_file_;  ///< If it is set, all labels are of this file.
  std::map<std::string_view, std::set<std::string_view>> urls_by_file_name_;
};

}  // namespace facemill::exchange
