// For commands that work on finished records, and run no chain.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "codec/video/clip.h"
#include "core/bytes.h"
#include "core/pixels/image.h"
#include "core/system/file.h"
#include "pipeline/records/record.h"
#include "pipeline/sources/tar_indexes.h"

namespace facemill::pipeline {

/// Visits the records on stdin, each with a name. A line that is none gives a failed one. Throws UsageError.
void for_each_record(const std::function<void(Record)>& visit);

struct LoadedPicture {
  Image image;  ///< Upright.
  Bytes profile;
};

/// Reads what records are of: photos, pages, members of tars and frames of clips. For any thread. Throws
/// InputError.
class RecordPictures {
 public:
  /// A whole file, or a member of a tar.
  Blob contents_of(const Record& record);
  /// Reads that, up to 2 GiB.
  Bytes file_of(const Record& record);
  LoadedPicture load(const Record& record);

 private:
  LoadedPicture load_frame(const Record& record);

  TarIndexes tars_{std::size_t{256} << 20U};
  std::mutex clip_mutex_;
  std::string clip_path_;
  std::unique_ptr<video::Reader> clip_;
  std::deque<std::shared_ptr<const video::Frame>> latest_;  ///< The last few that `clip_` gave.
};

}  // namespace facemill::pipeline
