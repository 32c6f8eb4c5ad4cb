// SIGINT, SIGTERM and SIGHUP as something to ask about, rather than an end to the process.
//
// Threads and processes started meanwhile inherit the blocking. So when a terminal or a scheduler
// signals the whole job, only the learner reacts, and it stops the actors in good order.
#ifndef HOGPEN_LEARNER_INTERRUPTS_H_
#define HOGPEN_LEARNER_INTERRUPTS_H_

#include <csignal>
#include <mutex>
#include <thread>

namespace hogpen {

// Says that the program which started this one is going away. It counts as SIGTERM, but never as a
// second signal: it may follow a signal to the whole job after any delay, and as a parent-death
// signal it comes again for each of the parent's threads. python/hogpen/_process.py sends it too.
inline constexpr int kCallerGone = SIGPWR;

// Asks a run to finish as it would at a stop key, for hogpen.train's callback. A process that is
// not listening ignores it.
inline constexpr int kStopRequest = SIGURG;

// The thread that makes it destroys it. That one and those that it starts may call it.
class Interrupts {
 public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  // The signal that has arrived, or 0. Once one has, the process has a thread more, and a signal
  // that comes half a second or more later ends it at once.
  int Received();
  // Whether kStopRequest has come.
  bool StopRequested();

 private:
  sigset_t signals_{};
  sigset_t request_{};
  sigset_t previous_mask_{};
  std::mutex mutex_;  // Guards the rest.
  bool stop_requested_ = false;
  int received_ = 0;
  std::jthread second_signal_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_INTERRUPTS_H_
