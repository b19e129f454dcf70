#include "pipeline/resume/resumed_plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "core/system/messages.h"
#include "pipeline/resume/migration.h"
#include "pipeline/resume/record_log.h"

namespace facemill::pipeline {
namespace {

/// All shards of a job must deal its tars alike, or some would be taken twice and others never. One journal
/// tells, since every later shard has followed the first.
bool job_takes_turns(Shard shard, const std::function<std::string(int shard)>& records_of) {
  constexpr int most_asked = 4096;
  std::optional<Journal::Head> head = peek_any_version(records_of(shard.index) + ".resume");
  for (int index = 0; !head && index < std::min(shard.count, most_asked); ++index)
    head = peek_any_version(records_of(index) + ".resume");
  return !head || head->takes_turns;
}

}  // namespace

Plan plan_as_begun(const Planner& planner, const std::function<std::string(int shard)>& records_of) {
  const Installed now = installed_models();
  Plan plan = planner(now);
  const std::string records = records_under_way(plan.records);
  migrate_journal(records, plan, planner);
  if (const std::optional<Journal::Head> first = Journal::peek(records + ".resume")) {
    Installed kept;
    std::vector<std::string> later;
    std::ranges::partition_copy(now, std::inserter(kept, kept.end()), std::back_inserter(later),
                                [&](const std::string& name) { return first->installed.contains(name); });
    Plan as_begun = later.empty() ? plan : planner(kept);
    if (as_begun.fingerprint == first->fingerprint) {
      if (as_begun.fingerprint != plan.fingerprint)
        notice(fmt::format("the first run did not have {}, so this one goes on without",
                           fmt::join(later, " or ")));
      plan = std::move(as_begun);
    }
  }
  plan.inputs.shard.takes_turns = job_takes_turns(plan.inputs.shard, records_of);
  return plan;
}

}  // namespace facemill::pipeline
