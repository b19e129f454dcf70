// Destinations that take the pictures of many records, in order: stdout, tars, stacked tensors and sheets.
#pragma once

#include <memory>

#include "pipeline/sinks/output_files.h"

namespace facemill::pipeline {

/// Of a tar or a stack.
struct Growth {
  std::uint64_t bytes = 0;
  std::uint64_t samples = 0;  ///< Counted only where a tar has parts.
};

/// For the commit's thread.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// Throws InputError if one record's drafts cannot all be added.
  virtual void check(std::span<const Draft> /*drafts*/) {}
  /// Completes `draft.output`.
  virtual Growth add(Draft& draft) = 0;
  /// Keeps so much of an earlier run's files. Call it before anything is added.
  virtual void go_on_from(Growth /*kept*/) {}
  /// Gives the file its final name.
  virtual void finish() {}
};

/// Null where each picture is a file of its own. Throws UsageError if a file is in the way.
std::unique_ptr<Sink> open_sink(const Link& link, OutputFiles& files);

}  // namespace facemill::pipeline
