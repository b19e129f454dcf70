#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "collection/cluster/numbered_albums.h"
#include "collection/cluster/shots.h"
#include "core/system/publish.h"
#include "pipeline/plan/path_template.h"
#include "pipeline/records/record.h"
#include "pipeline/sources/stored_records.h"

namespace facemill::cluster {

/// Puts each photo's file, unchanged, into the place of every person in it.
///
/// Albums may hold an earlier run's files, and no album is to end up with two people. So a copy that is now
/// in the wrong album is removed, and a number whose album holds anything but copies of this run's photos is
/// not given again. Nothing is removed unless its original has the same bytes, or files may be replaced.
class Albums {
 public:
  struct Settings {
    pipeline::PathTemplate names;
    bool link = false;  ///< Symbolic links instead of copies.
    Existing existing = Existing::fail;
    /// Otherwise a redacted record gives its redacted picture, and only to the people who are visible in it.
    bool originals = false;
  };

  Albums(Settings settings, const InputGuard& inputs)
      : settings_(std::move(settings)), inputs_(inputs), numbered_(settings_.names) {}

  /// Holds all of the albums; empty for the current one.
  std::string folder() const { return settings_.names.fixed_folder(0); }

  /// Looks for the record's photo in the albums. Call it for every record before groups are numbered.
  void find_earlier_copies(const Record& record);
  /// The numbers that no group may get.
  std::set<std::string> occupied_numbers() const;
  /// From now on, a person gets no other photos than these.
  void take_only(BestShots best) { best_ = std::move(best); }
  /// Lists the files among the record's outputs, or else fails it. Throws FatalError.
  void add(Record& record);
  /// Call it once all records have been added. Returns how many files it has removed.
  std::size_t remove_stale_copies();

 private:
  struct EarlierCopy {
    std::string person;
    std::string path;
    std::uint64_t photo = 0;    ///< A hash of where its record's picture is.
    bool is_ruled_out = false;  ///< Its face has been taken out of that group by hand.
  };

  bool hides(const Record& record) const { return record.redacted && !settings_.originals; }
  std::string path_of(const Record& source, const std::string& person) const;
  Record source_of(const Record& record) const;
  void place(const Record& record, const std::string& path);

  Settings settings_;
  std::optional<BestShots> best_;
  const InputGuard& inputs_;
  pipeline::RecordPictures pictures_;
  NumberedAlbums numbered_;
  std::vector<EarlierCopy> earlier_;
  std::set<std::string> occupied_;
  std::map<std::string, std::string>
      obstacles_;                 ///< By number, a file that has a photo's name but other bytes.
  std::set<std::string> filled_;  ///< The people who have been given a photo.
  HashSet placed_photos_;
  HashSet taken_;  ///< Paths, and pairs of a path and its source.
};

}  // namespace facemill::cluster
