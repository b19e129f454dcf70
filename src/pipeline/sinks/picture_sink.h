#pragma once

#include <functional>

#include "pipeline/sinks/sink.h"

namespace facemill::pipeline {

/// What the sinks share that make a named picture file of each product: they differ in where it is kept.
class PictureSink : public Sink {
 public:
  using Sink::Sink;

  Product::Form form_for(const Task& task, const View& view) const override;
  void draft(Task& task, const Product& product, const std::set<std::string>& people) const override;
  std::unique_ptr<Muxer> begin(const Task& input) const override;

  /// Gives a draft that has its name its contents, which are made only if they are needed. Throws InputError.
  virtual void store(Draft& draft, const Record& /*record*/, const std::function<Bytes()>& contents) const {
    draft.bytes = contents();
  }

  virtual void name(Draft& draft, const std::string& place) const = 0;
  /// They go beside the picture or the video at `place`, under its name.
  void add_side_files(Task& task, std::span<const SideFile> sides, const std::string& place) const;

 private:
  void draft_for(Task& task, const Product& product, const std::string& person) const;
  Bytes contents_of(const Task& task, const Product& product, std::optional<image::Format> format) const;
};

/// Whether the destination takes no more than one picture of this input. Stdout takes all of a pipe's or a
/// clip's.
bool takes_one_picture(const Destination& destination, const Task& task);

/// The track of the face that a view is of.
std::optional<int> track_of(Record& record, const View& view);

}  // namespace facemill::pipeline
