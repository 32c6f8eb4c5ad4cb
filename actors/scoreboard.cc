#include "actors/scoreboard.h"

#include <algorithm>

namespace hogpen {

void ActorRecord::CountUpdate(int64_t lag) {
  updates.Add(1);
  lag_sum.Add(lag);
  lag_max.Set(std::max(lag_max.get(), lag));
}

Totals ActorRecord::totals() const {
  return {steps.get(),   episodes.get(), return_sum.get(), gradients.get(), loss_sum.get(),
          updates.get(), lag_sum.get(),  lag_max.get(),    restarts.get()};
}

Totals& Totals::operator+=(const Totals& other) {
  steps += other.steps;
  episodes += other.episodes;
  return_sum += other.return_sum;
  gradients += other.gradients;
  loss_sum += other.loss_sum;
  updates += other.updates;
  lag_sum += other.lag_sum;
  lag_max = std::max(lag_max, other.lag_max);
  restarts += other.restarts;
  return *this;
}

Totals Scoreboard::Sum() const {
  Totals totals;
  for (const ActorRecord& record : records()) totals += record.totals();
  return totals;
}

void Scoreboard::Restore(std::span<const Totals> actors, int launch) const {
  for (size_t i = 0; i < actors.size(); ++i) {
    ActorRecord& record = records_[i % records().size()];
    Totals totals = record.totals();
    totals += actors[i];
    record.steps.Set(totals.steps);
    record.episodes.Set(totals.episodes);
    record.return_sum.Set(totals.return_sum);
    record.gradients.Set(totals.gradients);
    record.loss_sum.Set(totals.loss_sum);
    record.updates.Set(totals.updates);
    record.lag_sum.Set(totals.lag_sum);
    record.lag_max.Set(totals.lag_max);
    record.restarts.Set(totals.restarts);
  }
  shared_->launch = launch;
  ReleaseClaims();
}

void Scoreboard::ReleaseClaims() const {
  shared_->claimed = shared_->first_step = Sum().steps;
  for (ActorRecord& record : records()) record.rounds.Set(0);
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
