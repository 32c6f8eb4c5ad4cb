#include "actors/collection/actor_environments.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "actors/exchange/call_log.h"
#include "envs/info_name.h"
#include "envs/taught_vector.h"
#include "envs/validation.h"

namespace hogpen {
namespace {

// The teacher takes each iteration that begins before LoopPlan::taught_steps.
std::unique_ptr<VectorEnvironment> MakeEnvironments(const ActorContext& context,
                                                    const EnvironmentKind& kind,
                                                    const VectorSpec& spec) {
  const LoopPlan& plan = *context.loop;
  const int64_t left =
      plan.taught_steps - context.scoreboard.RunStep(context.scoreboard.StepsTaken());
  if (left <= 0) return kind.make(spec);
  const int64_t all = context.share().in_run;
  const int64_t batch = all * plan.batch.steps;
  return MakeTaughtVector(kind, spec, all, (left + batch - 1) / batch * plan.batch.steps);
}

}  // namespace

ActorEnvironments::ActorEnvironments(const ActorContext& context, const EnvironmentKind& kind,
                                     bool masks, const std::optional<GpuRows>& gpu_rows)
    : context_(context),
      kind_(kind),
      share_(context.share()),
      key_(context.loop->update == UpdateMode::kSync
               ? context.EnvironmentKey(Purpose::kEnvironment, share_.first / share_.agents)
               : context.Key(Purpose::kEnvironment)),
      environments_(
          MakeEnvironments(context, kind,
                           {.count = share_.count / share_.agents,
                            .masks = masks,
                            .hindsight = context.loop->batch.hindsight_bytes() > 0,
                            .keeps_last = context.loop->batch.keeps_outcomes,
                            .numbers = context.loop->batch.info.empty() ? 0 : kind.most_numbers(),
                            .key = key_,
                            .gpu_rows = gpu_rows ? &*gpu_rows : nullptr})),
      tables_(environments_->tables()),
      lengths_(share_.count),
      agent_returns_(ReturnNumbers(kind)),
      acted_(share_.count, 1) {
  MakeCalls();
  environments_->Reset(key_);
  RequireValidObservations(kind_, tables_, share_.count / share_.agents);
}

Routine ActorEnvironments::Reset() {
  needs_reset_ = false;
  environments_->StartReset(key_);
  std::ranges::fill(lengths_, 0);
  co_yield *environments_;
  RequireValidObservations(kind_, tables_, share_.count / share_.agents);
}

void ActorEnvironments::PickNumbers(int slot, float* to) const {
  for (const std::string& name : context_.loop->batch.info) {
    const auto found = std::ranges::find(number_names_, name);
    const double value = found == number_names_.end() || taught()
                             ? 0
                             : tables_.numbers.row<double>(0, slot)[found - number_names_.begin()];
    *to++ = std::isnan(value) ? 0 : static_cast<float>(value);
  }
}

void ActorEnvironments::MakeCalls() {
  // The thread that steps teams' games makes their calls.
  if (context_.loop->calls && !context_.plan.in_team)
    context_.loop->calls->CatchUp(calls_made_, *environments_, share_.count);
}

void ActorEnvironments::Step(int count) {
  MakeCalls();
  stepped_ = count - (count % share_.agents);
  for (int slot = 0; kind_.sits_out && slot < stepped_; ++slot) acted_[slot] = acts(slot) ? 1 : 0;
  environments_->Step(count / share_.agents);
  needs_reset_ = count < share_.count;
}

int ActorEnvironments::Count(int count, int64_t step) {
  RequireValidStep(kind_, tables_, count / share_.agents);
  if (!context_.loop->batch.info.empty()) kind_.LearnNames(*environments_, number_names_);
  ActorRecord& record = context_.record();
  // Teams then end together, however often each is asked to act.
  const bool in_advance = context_.loop->numbers_ahead() || context_.plan.in_team;
  const int steps = needs_reset_ || in_advance || !kind_.sits_out
                        ? count
                        : static_cast<int>(std::ranges::count(acted_, 1));
  record.steps.Add(steps);
  if (stepped_ == 0) return steps;
  for (InfoNumber& number : agent_returns_) number.final_sum = number.final_count = 0;
  for (int slot = 0; slot < stepped_; ++slot) {
    const Transition& transition = tables_.transitions[slot];
    if (const Outcome& outcome = transition.outcome; !transition.pending) {
      if (!first_reward_) first_reward_ = outcome.reward;
      if (outcome.reward != 0) record.rewarded.Set(true);
      if (outcome.reward != first_reward_ || outcome.terminated) record.told_apart.Set(true);
    }
    if (taught()) continue;  // The run's returns are the policy's alone.
    lengths_[slot] += acted_[slot];
    if (!transition.score) continue;
    record.last_episodes.Add(step + slot, *transition.score, std::exchange(lengths_[slot], 0));
    record.episodes.Add(1);
    record.return_sum.Add(*transition.score);
    if (const size_t agent = slot % share_.agents; agent < agent_returns_.size())
      agent_returns_[agent].AddFinal(*transition.score);
  }
  InfoLog& log = context_.scoreboard.info(context_.index);
  log.Add(agent_returns_, return_places_);
  log.Add(environments_->info(), info_places_);
  return steps;
}

}  // namespace hogpen
