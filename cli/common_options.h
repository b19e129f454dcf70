// The options that chains and commands share.
#pragma once

#include "core/system/file_system.h"
#include "engine/devices/choice.h"
#include "steps/options/arguments.h"

namespace facemill::cli {

/// --device, --precision, --autotune, --threads and --max-gpu-memory.
Options device_options();
/// Throws UsageError. Touches no device.
devices::Choice read_device(const Arguments& arguments);

inline const auto autotune_option = option::choice<bool>(
    "--autotune", {{"on", true}, {"off", false}},
    "Time cuDNN's algorithms once, and keep the choice in the cache; train does so only when told to", "on");
inline const auto replace_option =
    option::choice<bool>("--existing", {{"fail", false}, {"replace", true}},
                         "What to do about an output that is already there", "fail");
inline const auto originals_option = option::flag(
    "--originals", "For redacted records: take the photos as they were, and name hidden faces too");
inline const auto existing_option = option::choice<Existing>(
    "--existing", {{"fail", Existing::fail}, {"skip", Existing::skip}, {"replace", Existing::replace}},
    "What to do about an output that is already there", "fail");

}  // namespace facemill::cli
