#include "learner/ranks/batch_reducer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <thread>

#include "actors/tasks/task.h"
#include "common/clock.h"
#include "common/error.h"
#include "learner/ranks/agreement.h"
#include "objectives/optimizer_rule.h"

namespace hogpen {

BatchReducer::BatchReducer(const ActorContext& context, const EnvironmentKind& kind,
                           const ModelInterface& interface, RankGroup& group, double deadline)
    : context_(context), group_(group), deadline_(deadline) {
  if (context.loop->placement.batch_on_gpu) {
    on_gpu_.emplace(context, kind, interface);
  } else {
    optimizer_ = context.engine.MakeOptimizer();
  }
}

void BatchReducer::Settle(std::span<const SyncExchange::Question> questions, RanksResult& figures) {
  const SyncExchange::Question& own = questions[group_.rank().index];
  SyncExchange::Values sums{};
  for (const SyncExchange::Question& question : questions) {
    if (question.topic != own.topic) {
      // A rank has replaced an actor and given up the batch. It waits for the others at the next.
      if (own.topic != Topic::kNone && own.topic != Topic::kIteration) exchange().Refuse(own);
      return;
    }
    std::ranges::transform(sums, question.sums, sums.begin(), std::plus());
  }
  if (own.topic == Topic::kNone) return;
  if (own.topic == Topic::kIteration) step_ = static_cast<int64_t>(sums[0]);
  if (own.topic == Topic::kNormalizers) ShareNormalizers(group_, context_.engine.model());
  if (own.topic == Topic::kGradient && sums[0] > 0) {
    const double start = Now();
    sums[SyncExchange::kNorm] = Step(sums[0], sums[1] / sums[0]);
    ++figures.averages;
    figures.seconds += Now() - start;
  }
  if (own.topic == Topic::kBatch) LearnOnGpu(figures);
  exchange().Answer(own, sums);
}

void BatchReducer::LearnOnGpu(RanksResult& figures) {
  DeviceBatch& batch = on_gpu_->batch();
  if (figures.carrier.empty()) figures.carrier = batch.Join(group_);
  const double start = Now();
  on_gpu_->Submit(step_);
  // NCCL would wait for a lost rank for ever.
  for (; !batch.Ready(); std::this_thread::yield()) {
    if (Now() - start <= deadline_) continue;
    on_gpu_->Abandon();
    throw RunError(fmt::format(
        "the ranks have not finished a batch in {:g} s; if none is lost, raise deadlines.progress",
        deadline_));
  }
  const int64_t before = context_.engine.model().updates();
  on_gpu_->Count();
  figures.averages += context_.engine.model().updates() - before;
  figures.seconds += Now() - start;
  ShareNormalizers(group_, context_.engine.model());
}

double BatchReducer::Step(double rows, double loss) {
  const std::span<float> gradient = group_.floats();
  std::ranges::transform(exchange().gradients().first(gradient.size()), gradient.begin(),
                         [share = static_cast<float>(1 / rows)](float sum) { return share * sum; });
  group_.Sum();
  const double norm =
      std::sqrt(std::transform_reduce(gradient.begin(), gradient.end(), 0.0, std::plus(),
                                      [](double value) { return value * value; }));
  RequireFinite({.loss = static_cast<float>(loss), .gradient_norm = static_cast<float>(norm)});
  const float factor = ClippingFactor(static_cast<float>(norm), context_.loop->batch.max_norm);
  if (factor < 1) {
    for (float& value : gradient) value *= factor;
  }
  optimizer_->Apply(gradient, context_.loop->RateAt(step_) * context_.engine.model().rate_factor());
  return norm;
}

}  // namespace hogpen
