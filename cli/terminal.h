// What a person sees in place of records, where stdout is a terminal.
#pragma once

#include "pipeline/records/record.h"

namespace facemill::cli {

bool stdout_is_a_terminal();

/// Prints one short line, or nothing for a frame of a clip that has not failed.
void show_record(const Record& record);

}  // namespace facemill::cli
