// Ending a run in good order.
#pragma once

#include <exception>

namespace facemill {

/// Unwinds a thread once the run is ending. It is not a failure.
struct Stopped : std::exception {};

/// From now on SIGINT, SIGTERM and SIGHUP are noted, and only a second one kills. A closed pipe becomes an
/// error of the write that meets it.
void catch_signals();
/// Makes it an error of the write that meets it.
void survive_file_size_limit();
/// 0 if there has been none.
int pending_signal();
inline void stop_if_signalled() {
  if (pending_signal() != 0) throw Stopped();
}
void note_signal(int number);
/// Leaves signals to the main thread, whose blocked writes they must interrupt.
void block_signals_on_this_thread();

}  // namespace facemill
