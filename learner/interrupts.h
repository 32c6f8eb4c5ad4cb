// SIGINT, SIGTERM and SIGHUP as something to ask about, rather than an end to the process.
//
// Threads and processes started meanwhile inherit the blocking. So when a terminal or a scheduler
// signals the whole job, only the learner reacts, and it stops the actors in good order.
#ifndef HOGPEN_LEARNER_INTERRUPTS_H_
#define HOGPEN_LEARNER_INTERRUPTS_H_

#include <csignal>

namespace hogpen {

// The thread that made it calls it.
class Interrupts {
 public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  // The signal that has arrived, or 0. Once one has, another ends the process at once.
  int Received();

 private:
  sigset_t signals_{};
  sigset_t previous_mask_{};
  int received_ = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_INTERRUPTS_H_
