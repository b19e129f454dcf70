// Words for the person at the terminal.
#pragma once

#include <string>
#include <string_view>

namespace facemill {

/// Writes "facemill: TEXT" to stderr as one printable line, clearing any progress bar. For any thread.
void say(std::string_view text);
/// Says it once in a process, however many workers ask, and not at all under --quiet.
void notice(std::string_view text);
void silence_notices();

/// Shows a line that the next one, or any message, overwrites. Does nothing unless stderr is a terminal.
void show_progress(std::string_view line);

/// Drops what its thread prints on stderr, for as long as it lives. Debian's libjxl and libde265 print about
/// damaged files, and cannot be told not to.
class StderrMute {
 public:
  StderrMute();
  ~StderrMute();
  StderrMute(const StderrMute&) = delete;
  StderrMute& operator=(const StderrMute&) = delete;

  /// Muting needs this call. It replaces `stderr`, so it must come before any thread starts.
  static void enable();
};

}  // namespace facemill
