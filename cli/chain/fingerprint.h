// What a resumed run must have in common with the first.
#pragma once

#include "cli/parse.h"
#include "pipeline/plan/plan.h"

namespace facemill::cli {

/// The regular files that the steps' options name, such as templates, backgrounds and manifests.
std::vector<std::string> files_named_in(const std::vector<StepCall>& calls);

pipeline::Fingerprint fingerprint_of(const pipeline::Settings& settings, const std::vector<StepCall>& calls);

/// Whether any shard of the job began with tars dealt by their hashes. All must go on so, or some tars would
/// be taken twice and others never. `records` is spelled as for --records.
bool job_deals_tars_by_hash(const std::string& records, pipeline::Shard shard);

}  // namespace facemill::cli
