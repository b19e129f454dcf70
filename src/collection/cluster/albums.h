#pragma once

#include "core/system/publish.h"
#include "pipeline/plan/path_template.h"
#include "pipeline/records/record.h"
#include "pipeline/sources/stored_records.h"

namespace facemill::cluster {

/// Puts each photo's file, unchanged, into the place of every person in it.
class Albums {
 public:
  struct Settings {
    pipeline::PathTemplate names;
    bool link = false;  ///< Symbolic links instead of copies.
    Existing existing = Existing::fail;
  };

  Albums(Settings settings, const InputGuard& inputs) : settings_(std::move(settings)), inputs_(inputs) {}

  /// Holds all of the albums; empty for the current one.
  std::string folder() const { return settings_.names.fixed_folder(0); }

  /// Lists the files among the record's outputs, or else fails it. Throws FatalError.
  void add(Record& record);

 private:
  void place(const Record& record, const std::string& path);

  Settings settings_;
  const InputGuard& inputs_;
  pipeline::RecordPictures pictures_;
  HashSet taken_;  ///< Paths, and pairs of a path and its source.
};

}  // namespace facemill::cluster
