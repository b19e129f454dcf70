#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/plan/path_template.h"

namespace facemill::cluster {

/// The files that are in the albums p0, p1 and so on before a run, which gives those numbers anew.
class NumberedAlbums {
 public:
  struct Entry {
    std::string person;
    std::string path;
  };

  explicit NumberedAlbums(pipeline::PathTemplate names) : names_(std::move(names)) {}

  /// Hands over the files that are in the place of the photo with this name, in whichever album.
  std::vector<Entry> claim(std::string_view name);
  /// The albums that hold files which no photo has claimed.
  std::set<std::string> unclaimed() const;

 private:
  void list(const std::string& prefix);

  pipeline::PathTemplate names_;
  std::set<std::string>
      prefixes_;  ///< What stands before the person in a path, for each place that has been listed.
  std::map<std::string, std::vector<Entry>>
      by_place_;  ///< A place is the path that the file would have in p0.
};

}  // namespace facemill::cluster
