// Every destination is a sink: files, videos, a tar, a stack, sheets or stdout.
//
// A picture meets its sink three times:
//
//   1. `draft` encodes it, on any thread and in any order.
//   2. Where an input's frames or pages go into one file, that file's muxer takes them in order. The sink
//   makes
//      the muxer in `begin`.
//   3. Once the input has ended whole, `add` gives the draft its place, in the order of the inputs.
//
// So a sink never has to take back what it has added, and needs no seeking for that.
#pragma once

#include <functional>
#include <memory>
#include <set>

#include "pipeline/sinks/output_files.h"
#include "pipeline/step/stats.h"

namespace facemill::pipeline {

/// Makes whole files of one input's frames. Destroying it abandons what has not been handed over.
class Muxer {
 public:
  Muxer() = default;
  Muxer(const Muxer&) = delete;
  Muxer& operator=(const Muxer&) = delete;
  virtual ~Muxer() = default;

  // An InputError from these two fails the whole input.
  /// Takes each frame in order, failed ones too, and the contents of its drafts that are parts.
  virtual void add(Task& frame) = 0;
  virtual void end() {}

  /// After `end`, gives each frame the drafts of the files that its record is to list. An InputError fails
  /// that frame alone.
  virtual void hand_over(Task& /*frame*/) {}
  /// Tells how it went for that frame, before the next is handed anything.
  virtual void published(const Task& /*frame*/) {}
};

/// What all of a run's sinks share.
struct SinkServices {
  const Plan& plan;
  OutputFiles& files;
  Stats& stats;
  /// Opens a back end on the card whose encoder is to be tried, if there is one. It is set before any clip
  /// reaches a sink.
  std::function<std::unique_ptr<Backend>()> open_card;
};

class Sink {
 public:
  Sink(const SinkServices& services, std::size_t link) : services_(services), link_(link) {}
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  // For any thread.
  /// The smallest form from which the view's file can be made. Pixels will always do.
  virtual Product::Form form_for(const Task& /*task*/, const View& /*view*/) const {
    return Product::Form::pixels;
  }
  /// Adds the product's drafts to the task. `people` are those whom its name may go by; a stranger's name is
  /// empty. Throws InputError.
  virtual void draft(Task& task, const Product& product, const std::set<std::string>& people) const = 0;
  /// `input` is a clip, or the first of a file's pages. The result may be null. Throws InputError for a clip
  /// that cannot be written.
  virtual std::unique_ptr<Muxer> begin(const Task& /*input*/) const { return nullptr; }

  // For the commit's thread.
  /// Throws InputError if one record's drafts cannot all be added.
  virtual void check(std::span<const Draft> /*drafts*/) const {}
  /// Completes `draft.output`. A file of its own has its name by now. The sum of what it returns is the
  /// sink's checkpoint.
  virtual Growth add(Draft& /*draft*/) { return {}; }
  /// Goes on from an earlier run's checkpoint.
  virtual void resume(Growth /*checkpoint*/) {}
  /// Is called once every input has been added.
  virtual void finish() {}

  const SinkServices& services() const { return services_; }
  std::size_t link() const { return link_; }
  const Destination& destination() const { return services_.plan.chain[link_].destination.value(); }

 protected:
  /// Adds a draft without contents to the task.
  Draft& new_draft(Task& task, const View& view) const {
    return task.drafts.emplace_back(Draft{destination().joins.value_or(link_),
                                          view.face,
                                          {services_.plan.chain[link_].name, destination().path}});
  }

 private:
  const SinkServices& services_;
  std::size_t link_;
};

/// There is one for each link of the chain, which is null if the link writes nothing.
using Sinks = std::vector<std::unique_ptr<Sink>>;

}  // namespace facemill::pipeline
