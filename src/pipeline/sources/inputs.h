// From operands or stdin's lines to tasks, in input order.
#pragma once

#include <functional>
#include <memory>

#include "pipeline/plan/plan.h"
#include "pipeline/sources/standard_input.h"
#include "pipeline/step/stats.h"
#include "pipeline/step/task.h"

namespace facemill::pipeline {

struct InputSource {
  InputSettings settings;
  ByteSource lines;  ///< Used if there are no operands.
  /// As in WalkVisitor.
  std::function<bool(const std::string& canonical, bool is_folder)> is_output;
  std::stop_token stop;
  /// Says whether `lines` would have to wait for more. It may be empty.
  std::function<bool()> has_paused;
  /// A preview opens no pipe and no compressed tar. Otherwise `lines` is also what the operand "-" reads.
  bool is_preview = false;
};

/// Visits this shard's inputs. One that is bad from the start comes with a failed record. Returns what was
/// passed over. Throws UsageError if stdin is not a list at all, and Stopped.
PassedOver for_each_input(const InputSource& source, const std::function<void(std::unique_ptr<Task>)>& visit);

/// Gives records their names.
class Namer {
 public:
  explicit Namer(const std::string& root);

  /// The path below --root, or else `otherwise`, made safe.
  std::string name(const std::string& path, std::string_view otherwise) const;
  /// For a record from stdin, which may have one already.
  std::string name(const Record& record) const;

 private:
  std::vector<std::string> roots_;  ///< As spelled, and with links resolved.
};

}  // namespace facemill::pipeline
