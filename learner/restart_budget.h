// Tells an accident, which a restart mends, from a crash loop.
#ifndef HOGPEN_LEARNER_RESTART_BUDGET_H_
#define HOGPEN_LEARNER_RESTART_BUDGET_H_

#include <deque>
#include <string>

#include "common/config.h"

namespace hogpen {

// Who was replaced, and why: "hogpen-actor-1", "was killed by SIGSEGV".
struct Restart {
  std::string name;
  std::string cause;
};

// For one actor, or for the evaluation's environments.
class RestartBudget {
 public:
  explicit RestartBudget(const RestartSettings& settings) : settings_(settings) {}

  // Throws RunError, with the first of the recent failures, if this one is too many.
  void Spend(const Restart& restart, double now);

 private:
  struct Failure {
    std::string cause;
    double at = 0;
  };

  RestartSettings settings_;
  std::deque<Failure> recent_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_RESTART_BUDGET_H_
