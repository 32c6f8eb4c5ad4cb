#include "learner/interrupts.h"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "common/clock.h"

namespace hogpen {
namespace {

constexpr timespec kNoWait{};
constexpr timespec kPoll{.tv_sec = 0, .tv_nsec = 10'000'000};
// One request often arrives twice: a scheduler signals every process of a job, and a launcher among
// them, such as timeout(1) or torchrun, passes its own signal on.
constexpr double kEchoSeconds = 0.5;

// Ends when `stop` says so.
void AwaitSecondSignal(const std::stop_token& stop, const sigset_t& signals, double first_at) {
  while (!stop.stop_requested()) {
    const int signal = sigtimedwait(&signals, nullptr, &kPoll);
    if (signal < 0 || signal == kCallerGone) continue;
    first_at = std::min(first_at, Now());
    if (Now() - first_at < kEchoSeconds) continue;
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(signal);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  }
  // An echo that is still pending would end the process when the signals are unblocked.
  while (sigtimedwait(&signals, nullptr, &kNoWait) > 0) continue;
}

}  // namespace

Interrupts::Interrupts() {
  sigemptyset(&signals_);
  for (const int signal : {SIGINT, SIGTERM, kCallerGone}) sigaddset(&signals_, signal);
  // Under nohup a closed terminal must not stop the run.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals_, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals_, &previous_mask_);
  sigemptyset(&request_);
  sigaddset(&request_, kStopRequest);
  pthread_sigmask(SIG_BLOCK, &request_, nullptr);
}

Interrupts::~Interrupts() {
  second_signal_ = {};
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

bool Interrupts::StopRequested() {
  const std::scoped_lock lock(mutex_);
  return stop_requested_ |= sigtimedwait(&request_, nullptr, &kNoWait) > 0;
}

int Interrupts::Received() {
  const std::scoped_lock lock(mutex_);
  if (received_ != 0) return received_;
  const int signal = sigtimedwait(&signals_, nullptr, &kNoWait);
  if (signal < 0) return 0;
  received_ = signal == kCallerGone ? SIGTERM : signal;
  // It may still come after this object has gone, while the report is written.
  std::signal(kCallerGone, SIG_IGN);
  second_signal_ =
      std::jthread(AwaitSecondSignal, signals_, signal == kCallerGone ? INFINITY : Now());
  return received_;
}

}  // namespace hogpen
