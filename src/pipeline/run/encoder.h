// The stage after the workers: each product goes to its sink, which makes drafts of it.
#pragma once

#include "pipeline/sinks/sink.h"

namespace facemill::pipeline {

/// For any number of threads.
class Encoder {
 public:
  Encoder(const Plan& plan, const Sinks& sinks) : plan_(plan), sinks_(sinks) {}

  const Sink& sink(std::size_t link) const { return *sinks_[link]; }

  /// Takes any task, failed ones too. Throws FatalError if the disk is full.
  void encode(Task& task) const;
  /// Does that for the products that the task has so far, and frees them.
  void draft_products(Task& task) const;

 private:
  void make_drafts(Task& task) const;

  const Plan& plan_;
  const Sinks& sinks_;
};

}  // namespace facemill::pipeline
