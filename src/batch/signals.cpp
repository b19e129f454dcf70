#include "batch/signals.h"

#include <array>
#include <atomic>
#include <csignal>

namespace facemill::batch {
namespace {

constexpr std::array caught_signals{SIGINT, SIGTERM, SIGHUP};

std::atomic<int> pending = 0;

}  // namespace

void catch_signals() {
  for (const int number : caught_signals) {
    struct sigaction action {};
    ::sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // Under nohup.
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESETHAND;
    ::sigaction(number, &action, nullptr);
  }
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

int pending_signal() { return pending; }

void note_signal(int number) { pending = number; }

void block_signals_on_this_thread() {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int number : caught_signals) ::sigaddset(&set, number);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

}  // namespace facemill::batch
