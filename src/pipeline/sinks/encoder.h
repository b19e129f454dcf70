// The third stage: products become drafts, and the record its line.
#pragma once

#include "pipeline/sinks/output_files.h"
#include "pipeline/step/stats.h"

namespace facemill::pipeline {

/// For any number of threads.
class Encoder {
 public:
  Encoder(const Settings& settings, OutputFiles& files, Stats& stats)
      : settings_(settings), files_(files), stats_(stats) {}

  /// The smallest form from which the view's file can be made. Pixels will always do.
  Product::Form form_for(const Task& task, std::size_t link, const View& view) const;
  int quality_of(std::size_t link) const;

  /// Takes any task, failed ones too. Throws FatalError if the disk is full.
  void encode(Task& task) const;

  /// The first part of that, which frees the products that it has so far.
  void draft_products(Task& task) const;

 private:
  void make_drafts(Task& task) const;
  void add_draft(Task& task, const Product& product, const Destination& destination,
                 const std::string& person) const;
  void add_footage(Task& task, const Product& product, const Destination& destination,
                   const std::string& person) const;
  void add_side_files(Task& task, std::span<const SideFile> sides, bool in_tar) const;
  Bytes contents_of(const Task& task, const Product& product, std::optional<image::Format> format) const;
  void stage(Draft& draft, ByteView contents) const;

  const Settings& settings_;
  OutputFiles& files_;
  Stats& stats_;
};

}  // namespace facemill::pipeline
