#include "learner/interrupts.h"

#include <ctime>

namespace hogpen {

Interrupts::Interrupts() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGINT);
  sigaddset(&signals_, SIGTERM);
  // Under nohup a closed terminal must not stop the run.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals_, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals_, &previous_mask_);
}

Interrupts::~Interrupts() { pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }

int Interrupts::Received() {
  if (received_ != 0) return received_;
  constexpr timespec kNoWait{};
  const int signal = sigtimedwait(&signals_, nullptr, &kNoWait);
  if (signal < 0) return 0;
  received_ = signal;
  // Tools such as timeout(1) signal the process and then its group, which is one request.
  constexpr timespec kEcho{.tv_sec = 0, .tv_nsec = 30'000'000};
  sigtimedwait(&signals_, nullptr, &kEcho);
  pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
  return received_;
}

}  // namespace hogpen
