#include "interrupts.h"

#include <csignal>
#include <cstdlib>

namespace gridloom::cli {

Interrupts::Interrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  listener_ = std::jthread([this, signals](const std::stop_token& done) {
    for (int signal = 0; sigwait(&signals, &signal) == 0 && !done.stop_requested();) {
      if (!first_.stop_requested()) was_ctrl_c_ = signal == SIGINT;
      if (!first_.request_stop() && !second_.request_stop()) std::_Exit(128 + signal);
    }
  });
}

Interrupts::~Interrupts() {
  listener_.request_stop();
  pthread_kill(listener_.native_handle(), SIGINT);
}

}  // namespace gridloom::cli
