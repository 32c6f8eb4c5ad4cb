#include "actors/scoreboard.h"

#include <algorithm>

namespace hogpen {

void ActorRecord::CountUpdate(int64_t lag) {
  updates.Add(1);
  lag_sum.Add(lag);
  lag_max.Set(std::max(lag_max.get(), lag));
}

Totals Scoreboard::Sum() const {
  Totals totals;
  for (const ActorRecord& record : records()) {
    totals.steps += record.steps.get();
    totals.episodes += record.episodes.get();
    totals.return_sum += record.return_sum.get();
    totals.gradients += record.gradients.get();
    totals.loss_sum += record.loss_sum.get();
    totals.updates += record.updates.get();
    totals.lag_sum += record.lag_sum.get();
    totals.lag_max = std::max(totals.lag_max, record.lag_max.get());
  }
  return totals;
}

std::optional<Latency> Scoreboard::Latencies() const {
  LatencyHistogram all;
  for (const ActorRecord& record : records()) all.Merge(record.latencies);
  if (all.count() == 0) return std::nullopt;
  return Latency{.median = all.Quantile(0.5), .p99 = all.Quantile(0.99)};
}

void Scoreboard::Enter(int actor, ActorPhase phase) const {
  records_[actor].phase_.store(phase, std::memory_order_release);
  shared_->news.Ring();
}

void Scoreboard::Fail(int actor, std::string_view error) const {
  auto& text = records_[actor].error_;
  text[error.copy(text.data(), text.size() - 1)] = '\0';
  Enter(actor, ActorPhase::kFailed);
}

void Scoreboard::AwaitStart() const {
  const auto released = [&] { return started() || stopping(); };
  while (!released()) shared_->start.Wait(released);
}

void Scoreboard::Start() const {
  shared_->started.store(true);
  shared_->start.Ring();
}

void Scoreboard::Stop() const {
  shared_->stopping.store(true);
  shared_->start.Ring();
  shared_->news.Ring();
}

}  // namespace hogpen
