#pragma once

#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "pipeline/sinks/output_files.h"
#include "pipeline/step/stats.h"

namespace facemill::pipeline {

/// How the video that starts with this footage is written. It lacks a `path`.
video::WriterSettings writer_settings(const Settings& settings, const Record& clip, const Footage& footage);

/// Puts frames into their videos. The record of the frame that completes one lists it, so no record names a
/// file that may yet fail. For the commit's thread.
class ClipBinder {
 public:
  ClipBinder(const Settings& settings, OutputFiles& files, Stats& stats)
      : settings_(settings), files_(files), stats_(stats) {}

  /// Takes tasks in input order.
  void bind(Task& task);
  void allow_nvenc() { tries_nvenc_ = true; }

 private:
  struct Video {
    Draft draft;
    std::unique_ptr<video::Writer> writer;  ///< Null if the file is there already.
  };

  void write(const Record& record, const Footage& footage);
  void finish_videos(Task& task);
  void abandon(int frame);

  const Settings& settings_;
  OutputFiles& files_;
  Stats& stats_;
  std::map<std::pair<std::size_t, std::optional<int>>, Video> videos_;  ///< By link and track.
  std::optional<int> failed_frame_;                                     ///< The first of the current clip.
  bool tries_nvenc_ = false;
};

}  // namespace facemill::pipeline
