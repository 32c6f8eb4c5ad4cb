#include "learner/updating/updater.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

namespace hogpen {

bool Updater::Pauses(const Config& config) {
  return config.learn.in_step() && config.learn.overlap != true && config.rank.count == 1;
}

Updater::Updater(const RunContext& run, Engine& engine, Pause pause, OpponentPool* pool)
    : run_(run),
      settings_(run.config.learn),
      engine_(engine),
      pause_(std::move(pause)),
      pool_(pool),
      holds_(run.sync != nullptr && Pauses(run.config)),
      stream_(engine.device().MakeStream()),
      optimizer_(engine.MakeOptimizer()),
      track_(run.AddTrack("updates")),
      target_period_(run.scoreboard.first_step() / settings_.target_period().value_or(1)),
      version_period_(run.scoreboard.first_step() / settings_.self_play.save_every) {
  if (pool_ != nullptr && pool_->versions().empty()) pool_->Add(run.scoreboard.first_step());
  if (holds_) HoldAfter(run.scoreboard.first_step());
}

void Updater::HoldAfter(int64_t step) const {
  int64_t next = std::numeric_limits<int64_t>::max();
  for (const std::optional<int64_t>& every : {run_.config.eval.every, settings_.target_period()}) {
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

bool Updater::TargetDue() const {
  return settings_.target_period() &&
         run_.scoreboard.Steps() / *settings_.target_period() != target_period_;
}

bool Updater::HasWork() const {
  if (holds_) return run_.sync->held();
  const bool lockstep = settings_.update == UpdateMode::kLockstep;
  bool any_full = false;
  for (int actor = 0; actor < run_.actors(); ++actor) {
    const bool finished = run_.scoreboard.records()[actor].phase() == ActorPhase::kFinished;
    const bool full = run_.exchange.full(actor);
    // A round waits for every actor that still has steps to take.
    if (lockstep && !full && !finished) return false;
    any_full |= full;
  }
  return any_full || (!lockstep && TargetDue());
}

void Updater::Work() {
  const bool lockstep = settings_.update == UpdateMode::kLockstep;
  for (int actor = 0; actor < run_.actors(); ++actor) {
    if (!run_.exchange.full(actor)) continue;
    Apply(actor);
    if (!lockstep) run_.exchange.Empty(actor);
  }
  if (TargetDue()) {
    track_.Switch(Activity::kCopies);
    const int64_t steps = run_.scoreboard.Steps();
    target_period_ = steps / *settings_.target_period();
    pool_ != nullptr ? SwapOpponent(steps)
                     : engine_.CopyWeights(Weights::kOnline, Weights::kTarget);
  }
  track_.Switch(Activity::kWaiting);
  if (holds_) {
    // Harmless twice, as the step is the same.
    const auto release = [this, step = run_.sync->held_at()] { HoldAfter(step); };
    pause_(release);
    release();
  }
  if (!lockstep) return;
  engine_.model().KeepMoments(SharedMoments::kSettled);
  if (Pauses(run_.config)) pause_([] {});
  for (int actor = 0; actor < run_.actors(); ++actor) run_.exchange.Empty(actor);
}

void Updater::SwapOpponent(int64_t steps) {
  const int64_t period = steps / settings_.self_play.save_every;
  if (std::exchange(version_period_, period) != period) {
    engine_.Download(engine_.model().weights(Weights::kOnline));
    pool_->Add(steps);
  }
  const OpponentPool::Versions versions = pool_->versions();
  Random random = Random({.seed = static_cast<uint64_t>(run_.config.seed),
                          .purpose = Purpose::kOpponent,
                          .host = run_.config.rank.index})
                      .At(target_period_);
  const auto drawn = std::next(versions.begin(), random.Below(static_cast<int>(versions.size())));
  engine_.SetWeights(Weights::kTarget, *drawn->second);
}

void Updater::Apply(int actor) {
  track_.Switch(Activity::kUpdate);
  const GradientLabel label = run_.exchange.label(actor);
  run_.scoreboard.records()[actor].CountUpdate(engine_.model().updates() - label.acted_at);
  optimizer_->Apply(run_.exchange.gradient(actor), label.learning_rate);
}

}  // namespace hogpen
