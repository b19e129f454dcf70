#pragma once

#include <string_view>

namespace facemill::cli {

inline constexpr int some_failed = 1;
inline constexpr int wrong_usage = 2;
inline constexpr int could_not_go_on = 3;
inline constexpr int by_signal = 128;  ///< Plus its number.

inline constexpr std::string_view exit_statuses =
    "0: every input was handled. 1: some failed or were rejected. 2: wrong usage. 3: the run could not go "
    "on. 128 + N: signal N.";

}  // namespace facemill::cli
