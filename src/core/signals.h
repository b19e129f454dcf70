// Ending a run in good order.
#pragma once

#include <exception>

namespace facemill {

/// Unwinds a thread once the run is ending. It is not a failure.
struct Stopped : std::exception {};

/// From now on SIGINT, SIGTERM and SIGHUP are noted, and only a second one kills. A closed pipe and a file
/// size limit become errors of the write that meets them.
void catch_signals();
/// 0 if there has been none.
int pending_signal();
void note_signal(int number);
/// Leaves signals to the main thread, whose blocked writes they must interrupt.
void block_signals_on_this_thread();

}  // namespace facemill
