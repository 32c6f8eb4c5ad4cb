#include "learner/ranks/batch_reducer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "actors/task.h"
#include "algorithms/schedules.h"
#include "common/clock.h"
#include "learner/ranks/agreement.h"
#include "objectives/optimizer_rule.h"

namespace hogpen {

BatchReducer::BatchReducer(const LearnSettings& settings, RankGroup& group, Engine& engine,
                           const SyncExchange& exchange)
    : settings_(settings),
      group_(group),
      engine_(engine),
      exchange_(exchange),
      optimizer_(engine.MakeOptimizer()) {}

void BatchReducer::Settle(std::span<const SyncExchange::Question> questions, RanksResult& figures) {
  const SyncExchange::Question& own = questions[group_.rank().index];
  SyncExchange::Values sums{};
  for (const SyncExchange::Question& question : questions) {
    if (question.topic != own.topic) {
      // A rank has replaced an actor and given up the batch. It waits for the others at the next.
      if (own.topic != Topic::kNone && own.topic != Topic::kTurn) exchange_.Refuse(own);
      return;
    }
    std::ranges::transform(sums, question.sums, sums.begin(), std::plus());
  }
  if (own.topic == Topic::kNone) return;
  if (own.topic == Topic::kTurn) step_ = static_cast<int64_t>(sums[0]);
  if (own.topic == Topic::kNormalizers) ShareNormalizers(group_, engine_.model());
  if (own.topic == Topic::kGradient && sums[0] > 0) {
    const double start = Now();
    sums[SyncExchange::kNorm] = Step(sums[0], sums[1] / sums[0]);
    ++figures.averages;
    figures.seconds += Now() - start;
  }
  exchange_.Answer(own, sums);
}

double BatchReducer::Step(double rows, double loss) {
  const std::span<float> gradient = group_.floats();
  std::ranges::transform(exchange_.total(), gradient.begin(),
                         [share = static_cast<float>(1 / rows)](float sum) { return share * sum; });
  group_.Sum();
  const double norm =
      std::sqrt(std::transform_reduce(gradient.begin(), gradient.end(), 0.0, std::plus(),
                                      [](double value) { return value * value; }));
  RequireFinite({.loss = static_cast<float>(loss), .gradient_norm = static_cast<float>(norm)});
  const float factor = ClippingFactor(static_cast<float>(norm),
                                      static_cast<float>(settings_.max_grad_norm.value_or(0)));
  if (factor < 1) {
    for (float& value : gradient) value *= factor;
  }
  optimizer_->Apply(gradient, LearningRateAt(settings_, step_));
  return norm;
}

}  // namespace hogpen
