#include "batch/messages.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <set>

#include "batch/text.h"

namespace facemill::batch {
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

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const bool plain = length != 0 && !starts_with_control(text);
    if (plain) {
      shown += text.substr(0, length);
    } else {
      shown += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text[0]));
    }
    text.remove_prefix(plain ? length : 1);
  }
  return shown;
}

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

}  // namespace facemill::batch
