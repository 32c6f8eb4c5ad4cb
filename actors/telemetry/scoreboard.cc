#include "actors/telemetry/scoreboard.h"

#include <algorithm>
#include <vector>

namespace hogpen {
namespace {

Totals SumOf(std::span<const ActorRecord> records) {
  Totals totals;
  for (const ActorRecord& record : records) totals += record.totals();
  return totals;
}

int64_t StepsOf(std::span<const ActorRecord> records) {
  int64_t steps = 0;
  for (const ActorRecord& record : records) steps += record.steps.get();
  return steps;
}

}  // namespace

void ActorRecord::CountUpdate(int64_t lag) {
  updates.Add(1);
  lag_sum.Add(lag);
  lag_max.Set(std::max(lag_max.get(), lag));
}

Totals ActorRecord::totals() const {
  Totals totals{steps.get(),   episodes.get(), return_sum.get(), gradients.get(), loss_sum.get(),
                updates.get(), lag_sum.get(),  lag_max.get(),    restarts.get(),  reports.get()};
  std::ranges::transform(statistics, totals.statistics.begin(), &TieredTally::get);
  return totals;
}

void ActorRecord::SetTotals(const Totals& totals) {
  steps.Set(totals.steps);
  episodes.Set(totals.episodes);
  return_sum.Set(totals.return_sum);
  gradients.Set(totals.gradients);
  loss_sum.Set(totals.loss_sum);
  updates.Set(totals.updates);
  lag_sum.Set(totals.lag_sum);
  lag_max.Set(totals.lag_max);
  restarts.Set(totals.restarts);
  reports.Set(totals.reports);
  for (int i = 0; i < kMaxStatistics; ++i) statistics[i].Set(totals.statistics[i]);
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
  reports += other.reports;
  for (int i = 0; i < kMaxStatistics; ++i) statistics[i] += other.statistics[i];
  return *this;
}

Totals Scoreboard::Sum() const { return SumOf(all_records()); }

Totals Scoreboard::OwnSum() const { return SumOf(records()); }

int64_t Scoreboard::Steps() const { return StepsOf(all_records()); }

int64_t Scoreboard::ShareOf(int64_t steps) const {
  if (one_batch_) return steps;
  const int64_t first = shared_->steps_at_launch;
  return first +
         ((std::max<int64_t>(0, steps - first) + rank_.count - 1 - rank_.index) / rank_.count);
}

int64_t Scoreboard::RunStep(int64_t step) const {
  if (one_batch_) return step;
  const int64_t first = shared_->steps_at_launch;
  return first + ((step - first) * rank_.count);
}

void Scoreboard::Restore(std::span<const Totals> actors, int launch) const {
  for (size_t i = 0; i < actors.size(); ++i) {
    ActorRecord& record = records_[i % all_records().size()];
    record.SetTotals(record.totals() += actors[i]);
  }
  shared_->launch = launch;
  shared_->steps_at_launch = Sum().steps;
  shared_->own_steps_at_launch = StepsOf(numbered());
  ReleaseClaims();
}

int64_t Scoreboard::StepsTaken() const { return StepsTaken(StepsOf(numbered())); }

int64_t Scoreboard::StepsTaken(int64_t own_steps) const {
  return shared_->steps_at_launch + own_steps - shared_->own_steps_at_launch;
}

void Scoreboard::ReleaseClaims() const {
  shared_->claimed = shared_->first_step = StepsTaken();
  for (ActorRecord& record : records()) record.rounds.Set(0);
}

std::optional<Latency> Scoreboard::Latencies() const {
  LatencyHistogram all;
  for (const ActorRecord& record : records()) all.Merge(record.latencies);
  if (all.count() == 0) return std::nullopt;
  return Latency{.median = all.Quantile(0.5), .p99 = all.Quantile(0.99)};
}

std::optional<RecentEpisodes> Scoreboard::Recent() const {
  std::vector<const EpisodeLog*> logs;
  for (const ActorRecord& record : records()) logs.push_back(&record.last_episodes);
  return EpisodeLog::Recent(logs);
}

InfoTotals Scoreboard::Info() const {
  InfoTotals totals;
  for (const InfoLog& log : info_.items()) log.AddTo(totals);
  return totals;
}

void Scoreboard::Enter(int actor, ActorPhase phase) const {
  records()[actor].phase_.store(phase, std::memory_order_release);
  shared_->news.Ring();
}

void Scoreboard::Fail(int actor, std::string_view error, bool lasting) const {
  records()[actor].lasting_ = lasting;
  auto& text = records()[actor].error_;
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
