#include "pipeline/resume/group_sync.h"

#include <thread>

#include "core/paths.h"
#include "core/system/signals.h"
#include "pipeline/plan/tuning.h"

namespace facemill::pipeline {

GroupSync::GroupSync(const Plan& plan) : folders_{std::string(folder_of(plan.records))} {
  for (const Link& link : plan.chain) {
    if (link.destination) folders_.insert(link.destination->folder);
  }
}

void GroupSync::keep_up(Journal& journal) {
  if (under_way_.valid()) {
    if (under_way_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      journal.note_synced(under_way_.get());
    return;
  }
  const auto now = std::chrono::steady_clock::now();
  if (now - started_ < tuning::sync_interval) return;
  started_ = now;
  std::packaged_task sync([folders = folders_, entries = journal.entries()] {
    block_signals_on_this_thread();
    for (const std::string& folder : folders) sync_file_system(folder);
    return entries;
  });
  under_way_ = sync.get_future();
  std::thread(std::move(sync)).detach();  // The end of the run need not wait for it.
}

}  // namespace facemill::pipeline
