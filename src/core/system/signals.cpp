#include "core/system/signals.h"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>

namespace facemill {
namespace {

constexpr std::array caught_signals{SIGINT, SIGTERM, SIGHUP};

std::atomic<int> pending = 0;
std::atomic<std::chrono::steady_clock::time_point> first_caught;

void on_signal(int number) {
  const auto now = std::chrono::steady_clock::now();
  if (pending.exchange(number) == 0) first_caught = now;
  // timeout(1) signals both the process and its group, which is not impatience.
  if (now - first_caught.load() > std::chrono::milliseconds(200)) std::_Exit(128 + number);
}

}  // namespace

void catch_signals() {
  for (const int number : caught_signals) {
    struct sigaction action {};
    ::sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // Under nohup.
    action.sa_handler = on_signal;
    action.sa_flags = 0;
    ::sigaction(number, &action, nullptr);
  }
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
}

void survive_file_size_limit() { static_cast<void>(std::signal(SIGXFSZ, SIG_IGN)); }

int pending_signal() { return pending; }

void note_signal(int number) {
  int none = 0;
  pending.compare_exchange_strong(none, number);
}

void block_signals_on_this_thread() {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int number : caught_signals) ::sigaddset(&set, number);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

}  // namespace facemill
