#include "pipeline/plan/plan.h"

#include <algorithm>

namespace facemill::pipeline {

bool Settings::uses_faces() const {
  return std::any_of(chain.begin(), chain.end(), [](const Link& link) { return link.plan.uses_faces; });
}

bool Settings::sanitises() const {
  return std::any_of(chain.begin(), chain.end(), [](const Link& link) { return link.plan.sanitises; });
}

bool Settings::writes() const {
  return std::ranges::any_of(chain, [](const Link& link) { return link.destination.has_value(); });
}

bool Settings::writes_to(Destination::Kind kind) const {
  return std::any_of(chain.begin(), chain.end(),
                     [&](const Link& link) { return link.destination && link.destination->kind == kind; });
}

}  // namespace facemill::pipeline
