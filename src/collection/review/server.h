#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "collection/review/session.h"
#include "pipeline/step/step.h"

namespace facemill::review {

struct ServerSettings {
  int port = 0;                                       ///< 0: a free one.
  std::map<std::string_view, std::string_view> page;  ///< Its files, by name.
  pipeline::StepPlan redact;
};

struct Addresses {
  std::string lasting;
  /// Leads there once. It is for a browser's command line, which other users of the machine can read.
  std::string once;
};

/// Serves the page on the loopback address until a signal comes. Throws UsageError if the port is taken.
void serve(Session& session, const ServerSettings& settings,
           const std::function<void(const Addresses&)>& listening);

}  // namespace facemill::review
