// All that is generated from the declarations of steps, commands and options.
#pragma once

#include <string>

#include "cli/parse.h"

namespace facemill::cli {

// The wording that --help and the man page share.

inline constexpr std::string_view tagline = "find, align, mask, group and hide faces in photos and video";
inline constexpr std::string_view chain_synopsis = "STEP [OPTION...] [INPUT...] [+ STEP [OPTION...]]...";

/// What holds for the program as a whole.
const Usage& program_usage();
std::string synopsis(const Topic& topic);
/// "-o, --output FILE"
std::string spelling(const OptionInfo& option);
/// With the default.
std::string meaning(const OptionInfo& option);

// The texts.

std::string overview();
/// Unless it is to list all, a group of shared options gets one line.
std::string help(const Topic& topic, bool lists_all);
/// In roff.
std::string man_page();

std::string bash_completions();
std::string zsh_completions();
std::string fish_completions();

}  // namespace facemill::cli
