#include "learner/reducers/updater.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "learner/evaluation/evaluation_schedule.h"

namespace hogpen {

Updater::Updater(const RunContext& run, Engine& engine, const EvalSettings& eval, Pause pause,
                 OpponentPool* pool)
    : run_(run),
      plan_(*run.loop),
      eval_(eval),
      engine_(engine),
      pause_(std::move(pause)),
      pool_(pool),
      holds_(run.sync != nullptr && plan_.pauses),
      stream_(engine.device().MakeStream()),
      optimizer_(engine.MakeOptimizer()),
      track_(run.AddTrack("updates")),
      target_period_(run.scoreboard.first_step() / plan_.target_every.value_or(1)),
      swap_period_(run.scoreboard.first_step() / plan_.swap_every().value_or(1)),
      version_period_(pool != nullptr ? run.scoreboard.first_step() / plan_.self_play->save_every
                                      : 0) {
  if (pool_ != nullptr && pool_->versions().empty()) pool_->Add(run.scoreboard.first_step());
  if (pool_ != nullptr) DrawOpponent();
  if (holds_) HoldAfter(run.scoreboard.first_step());
}

void Updater::HoldAfter(int64_t step) const {
  int64_t next = NextEvaluation(eval_, step);
  for (const std::optional<int64_t>& every : {plan_.copy_target_every(), plan_.swap_every()}) {
    if (every) next = std::min(next, ((step / *every) + 1) * *every);
  }
  run_.sync->HoldFrom(next);
}

void Updater::Serve() {
  const std::unique_ptr<gpu::Scope> scope = stream_->Enter();
  while (!run_.scoreboard.stopping()) {
    run_.exchange.work().Wait([this] { return HasWork() || run_.scoreboard.stopping(); });
    if (HasWork()) Work();
  }
  if (HasWork()) Work();
}

bool Updater::Due(std::optional<int64_t> every, int64_t period) const {
  return every && run_.scoreboard.Steps() / *every != period;
}

bool Updater::HasWork() const {
  if (holds_) return run_.sync->held();
  const bool lockstep = plan_.update == UpdateMode::kLockstep;
  bool any_full = false;
  for (int actor = 0; actor < run_.actors(); ++actor) {
    const bool finished = run_.scoreboard.records()[actor].phase() == ActorPhase::kFinished;
    const bool full = run_.exchange.full(actor);
    // A round waits for every actor that still has steps to take.
    if (lockstep && !full && !finished) return false;
    any_full |= full;
  }
  return any_full || (!lockstep && (Due(plan_.copy_target_every(), target_period_) ||
                                    Due(plan_.swap_every(), swap_period_)));
}

void Updater::Work() {
  const bool lockstep = plan_.update == UpdateMode::kLockstep;
  for (int actor = 0; actor < run_.actors(); ++actor) {
    if (!run_.exchange.full(actor)) continue;
    Apply(actor);
    if (!lockstep) run_.exchange.Empty(actor);
  }
  RenewCopies();
  track_.Switch(Activity::kWaiting);
  if (holds_) {
    // Harmless twice, as the step is the same.
    const auto release = [this, step = run_.sync->held_at()] { HoldAfter(step); };
    pause_(release);
    release();
  }
  if (!lockstep) return;
  engine_.model().KeepMoments(SharedMoments::kSettled);
  if (plan_.pauses) pause_([] {});
  for (int actor = 0; actor < run_.actors(); ++actor) run_.exchange.Empty(actor);
}

void Updater::RenewCopies() {
  const int64_t steps = run_.scoreboard.Steps();
  if (Due(plan_.copy_target_every(), target_period_)) {
    track_.Switch(Activity::kCopies);
    target_period_ = steps / *plan_.target_every;
    engine_.CopyWeights(Weights::kOnline, Weights::kTarget);
  }
  if (!Due(plan_.swap_every(), swap_period_)) return;
  track_.Switch(Activity::kCopies);
  swap_period_ = steps / *plan_.swap_every();
  const int64_t period = steps / plan_.self_play->save_every;
  if (std::exchange(version_period_, period) != period) {
    engine_.Download(engine_.model().weights(Weights::kOnline));
    pool_->Add(steps);
  }
  DrawOpponent();
}

void Updater::DrawOpponent() {
  const OpponentPool::Versions versions = pool_->versions();
  Random random =
      Random({.seed = run_.plan.seed, .purpose = Purpose::kOpponent, .host = run_.plan.rank.index})
          .At(swap_period_);
  const auto drawn = std::next(versions.begin(), random.Below(static_cast<int>(versions.size())));
  engine_.SetWeights(Weights::kOpponent, *drawn->second);
}

void Updater::Apply(int actor) {
  track_.Switch(Activity::kUpdate);
  const GradientLabel label = run_.exchange.label(actor);
  run_.scoreboard.records()[actor].CountUpdate(engine_.model().updates() - label.acted_at);
  optimizer_->Apply(run_.exchange.gradient(actor), label.learning_rate);
}

}  // namespace hogpen
