#include "actors/tasks/task.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/error.h"

namespace hogpen {

int ActorContext::Allowed(int64_t first, int wanted) const {
  if (!plan.stop_steps) return wanted;
  return static_cast<int>(
      std::clamp<int64_t>(scoreboard.ShareOf(*plan.stop_steps) - first, 0, wanted));
}

bool IsFinite(const TrainingResult& result) {
  return std::isfinite(result.gradient_norm) && std::isfinite(result.loss);
}

void RequireFinite(const TrainingResult& result) {
  if (IsFinite(result)) return;
  throw LastingError(
      fmt::format("training diverged (loss {}, gradient norm {}); lower learn.learning_rate",
                  result.loss, result.gradient_norm));
}

void ActorContext::CountGradient(const TrainingResult& result) const {
  RequireFinite(result);
  record().gradients.Add(1);
  record().loss_sum.Add(result.loss);
}

void ActorContext::Report(const TrainingResult& sums, int updates, double explained_variance,
                          double learning_rate) const {
  auto* next = record().statistics.begin();
  for (size_t i = 0; i < loop->program.loss.statistics().size(); ++i)
    (next++)->Add(sums.statistics.at(i));
  (next++)->Add(sums.gradient_norm);
  if (!loop->replay) (next++)->Add(updates * explained_variance);
  if (loop->batch.kl.desired > 0) next->Add(updates * learning_rate);
  record().reports.Add(updates);
}

}  // namespace hogpen
