// Journals of earlier versions. Nothing else knows what they held.
#pragma once

#include "pipeline/resume/journal.h"
#include "pipeline/resume/resumed_plan.h"

namespace facemill::pipeline {

/// Rewrites the journal of `records` in the current version, if it is of an earlier one. Throws UsageError,
/// and changes nothing, unless `plan` is of the same job.
void migrate_journal(const std::string& records, const Plan& plan, const Planner& planner);

/// As `Journal::peek`, but the head of an earlier version lacks its models.
std::optional<Journal::Head> peek_any_version(const std::string& path);

}  // namespace facemill::pipeline
