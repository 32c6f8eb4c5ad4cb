#include "learner/restart_budget.h"

#include <fmt/format.h>

#include <utility>

#include "common/error.h"

namespace hogpen {

void RestartBudget::Spend(const Restart& restart, double now) {
  while (!recent_.empty() && now - recent_.front().at > settings_.seconds) recent_.pop_front();
  recent_.push_back({restart.cause, now});
  if (std::cmp_less_equal(recent_.size(), settings_.limit)) return;
  std::string message = restart.name + " " + recent_.front().cause;
  if (settings_.limit > 0) {
    message += fmt::format("\nThat was the first of {} failures in {:.1f} s; restarts.limit is {}.",
                           recent_.size(), now - recent_.front().at, settings_.limit);
  }
  throw RunError(message);
}

}  // namespace hogpen
