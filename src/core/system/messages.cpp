#include "core/system/messages.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <set>

#include "core/text.h"

namespace facemill {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

struct Terminal {
  std::mutex mutex;
  std::set<std::string> noticed;
  bool quiet = false;
  bool progress_shown = false;

  void put(std::string text) {
    if (progress_shown) text.insert(0, erase_line);
    progress_shown = false;
    static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
  }
};

Terminal& terminal() {
  static Terminal state;
  return state;
}

thread_local int mute_depth = 0;

ssize_t write_unless_muted(void* stream, const char* text, std::size_t size) {
  return static_cast<ssize_t>(mute_depth > 0 ? size : std::fwrite(text, 1, size, static_cast<FILE*>(stream)));
}

}  // namespace

void say(std::string_view text) {
  const std::scoped_lock lock(terminal().mutex);
  terminal().put(fmt::format("facemill: {}\n", printable(text)));
}

void notice(std::string_view text) {
  {
    const std::scoped_lock lock(terminal().mutex);
    if (terminal().quiet || !terminal().noticed.emplace(text).second) return;
  }
  say(text);
}

void silence_notices() {
  const std::scoped_lock lock(terminal().mutex);
  terminal().quiet = true;
}

void show_progress(std::string_view line) {
  winsize window{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) return;
  const std::scoped_lock lock(terminal().mutex);
  // A line that wrapped could not be erased.
  terminal().put(std::string(window.ws_col > 0 ? line.substr(0, window.ws_col - 1) : line));
  terminal().progress_shown = !line.empty();
}

StderrMute::StderrMute() { ++mute_depth; }
StderrMute::~StderrMute() { --mute_depth; }

void StderrMute::enable() {
  FILE* filter = ::fopencookie(stderr, "w", {.write = write_unless_muted});
  if (filter != nullptr && std::setvbuf(filter, nullptr, _IONBF, 0) == 0) stderr = filter;
}

}  // namespace facemill
