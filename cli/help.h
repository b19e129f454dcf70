// All that is generated from the declarations of steps, commands and options.
#pragma once

#include <string>

#include "parse.h"

namespace facemill::cli {

std::string overview();
std::string help(const Topic& topic);
/// In roff.
std::string man_page();

std::string bash_completions();
std::string zsh_completions();
std::string fish_completions();

}  // namespace facemill::cli
