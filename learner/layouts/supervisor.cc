#include "learner/layouts/supervisor.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "actors/actor_loop.h"
#include "common/clock.h"
#include "common/error.h"

namespace hogpen {
namespace {

// A longer gap between checks means that the learner was not running.
constexpr double kLongestGapBetweenChecks = 0.05;

std::string Overdue(const char* what, const char* key, double limit) {
  return fmt::format("{} {:g} s; if it is only slow, raise deadlines.{}", what, limit, key);
}

}  // namespace

Supervisor::Supervisor(const Config& config, const Scoreboard& scoreboard, Layout& layout,
                       std::function<void(const Restart&)> on_restart)
    : config_(config),
      scoreboard_(scoreboard),
      layout_(layout),
      on_restart_(std::move(on_restart)),
      watches_(scoreboard.records().size()),
      budgets_(watches_.size(), RestartBudget(config.restarts)),
      gradients_at_launch_(scoreboard.OwnSum().gradients),
      last_check_(Now()) {}

ActorPhase Supervisor::Check(int64_t learner_beats) {
  const double now = Now();
  watched_ += std::min(now - last_check_, kLongestGapBetweenChecks);
  last_check_ = now;
  if (!scoreboard_.stopping()) watched_until_stop_ = watched_;

  const Totals totals = scoreboard_.OwnSum();
  trained_ = totals.gradients > gradients_at_launch_;
  ActorPhase slowest = ActorPhase::kFinished;
  for (size_t actor = 0; actor < watches_.size(); ++actor) {
    slowest = std::min(slowest, CheckActor(static_cast<int>(actor)));
  }
  if (slowest == ActorPhase::kFinished && MakeUpSteps()) slowest = ActorPhase::kStarting;

  for (Watch& watch : watches_) {
    if (trained_ || scoreboard_.stopping() || slowest == ActorPhase::kFinished) Tell(watch);
  }

  // Actors that wait on the learner show signs of life, even if it never answers.
  const int64_t work = totals.steps + totals.gradients + learner_beats;
  if (work != run_.activity || slowest != ActorPhase::kReady || !scoreboard_.started())
    run_ = {work, watched_};
  const double limit = 2 * config_.deadlines.progress;
  if (watched_ - run_.last_active > limit) {
    throw RunError(Overdue("the actors have waited for the learner for", "progress", limit));
  }
  return slowest;
}

std::optional<std::string> Supervisor::Trouble(int actor, ActorPhase phase,
                                               const std::optional<std::string>& ended) {
  const ActorRecord& record = scoreboard_.records()[actor];
  if (phase == ActorPhase::kFailed) return "failed: " + record.error();
  if (phase == ActorPhase::kFinished) return std::nullopt;
  if (ended) return ended;

  const DeadlineSettings& deadlines = config_.deadlines;
  Watch& watch = watches_[actor];
  const int64_t activity = record.beats.get() + record.gradients.get();
  if (activity != watch.activity || phase == ActorPhase::kStarting || !scoreboard_.started()) {
    watch.activity = activity;
    watch.last_active = watched_;
  }
  if (phase == ActorPhase::kStarting && watched_ - watch.spawned_at > deadlines.startup) {
    return Overdue("was not ready within", "startup", deadlines.startup);
  }
  if (watched_ - watch.last_active > deadlines.progress) {
    return Overdue("has made no progress for", "progress", deadlines.progress);
  }
  if (watched_ - watched_until_stop_ > deadlines.shutdown) {
    return Overdue("did not stop within", "shutdown", deadlines.shutdown);
  }
  return std::nullopt;
}

ActorPhase Supervisor::CheckActor(int actor) {
  Watch& watch = watches_[actor];
  if (watch.respawn_at) return CheckHeldBack(actor);
  // The phase is read second: an actor that has ended has said all that it will.
  const std::optional<std::string> ended = layout_.Ended(actor);
  ActorRecord& record = scoreboard_.records()[actor];
  const ActorPhase phase = record.phase();
  const std::optional<std::string> trouble = Trouble(actor, phase, ended);
  if (!trouble) return phase;

  const Restart restart{ActorName(actor), *trouble};
  // A benchmark's figure would be wrong. An actor that cannot start the first time never will,
  // unless it was killed.
  const bool accident = scoreboard_.started() || (ended && phase != ActorPhase::kFailed);
  const bool raised = phase == ActorPhase::kFailed;
  const bool repeats = raised && (record.lasting() || (!trained_ && watch.untold));
  if (config_.task != TaskKind::kLearn || !layout_.CanRespawn() || !accident || repeats) {
    throw RunError(restart.name + " " + restart.cause);
  }
  // It has nothing left to do, and closing the layout removes it.
  if (scoreboard_.stopping()) return ActorPhase::kFinished;
  const int64_t steps = record.steps.get();
  const bool has_worked = std::exchange(watch.steps_at_failure, steps) != steps;
  const double pause = budgets_[actor].Spend(restart, Now(), has_worked);
  record.restarts.Add(1);
  claims_lost_ = true;
  watch.respawn_at = watched_ + pause;
  if (pause == 0) Respawn(actor);
  Tell(watch);
  watch.untold = restart;
  if (trained_ || !raised) Tell(watch);
  return ActorPhase::kStarting;
}

void Supervisor::Tell(Watch& watch) const {
  if (const auto restart = std::exchange(watch.untold, std::nullopt)) on_restart_(*restart);
}

ActorPhase Supervisor::CheckHeldBack(int actor) {
  // Others can take its steps, unless lockstep has dealt them to it or it may yet wake up.
  const bool needless =
      config_.learn.update != UpdateMode::kLockstep && layout_.Ended(actor) && FinishedActor();
  if (needless || scoreboard_.stopping()) return ActorPhase::kFinished;
  if (watched_ >= watches_[actor].respawn_at) Respawn(actor);
  return ActorPhase::kStarting;
}

std::optional<int> Supervisor::FinishedActor() const {
  const std::span<ActorRecord> records = scoreboard_.records();
  const auto found = std::ranges::find(records, ActorPhase::kFinished, &ActorRecord::phase);
  if (found == records.end()) return std::nullopt;
  return found - records.begin();
}

void Supervisor::Respawn(int actor) {
  layout_.Respawn(actor);
  watches_[actor].respawn_at.reset();
  watches_[actor].spawned_at = watches_[actor].last_active = watched_;
}

// No record of an actor's claims could be exact, as it may die between any two instructions. But
// once all have finished, the steps that are missing can simply be counted.
bool Supervisor::MakeUpSteps() {
  if (!std::exchange(claims_lost_, false) || scoreboard_.stopping() || !config_.stop.steps ||
      scoreboard_.StepsTaken() >= scoreboard_.ShareOf(*config_.stop.steps)) {
    return false;
  }
  scoreboard_.ReleaseClaims();
  // Lockstep deals the steps out to all; otherwise one can claim them.
  if (config_.learn.update == UpdateMode::kLockstep) {
    for (int actor = 0; actor < *config_.actors.count; ++actor) Respawn(actor);
  } else {
    Respawn(FinishedActor().value_or(0));
  }
  return true;
}

}  // namespace hogpen
