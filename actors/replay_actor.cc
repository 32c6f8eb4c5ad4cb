#include "actors/replay_actor.h"

#include <algorithm>
#include <vector>

#include "actors/actor_environments.h"
#include "actors/paced_replay.h"
#include "actors/running_normalizers.h"
#include "actors/until.h"
#include "envs/validation.h"

namespace hogpen {
namespace {

// Steps between two exchanges of the normalisers' statistics.
constexpr int kNormalizerSteps = 8;

class ReplayActor : public Actor {
 public:
  ReplayActor(const ActorContext& context, const EnvironmentKind& kind,
              const ModelInterface& interface, const ReplayAlgorithm& algorithm)
      : context_(context),
        kind_(kind),
        interface_(interface),
        policy_(interface.actions.distribution()),
        algorithm_(algorithm),
        replay_(*context.replay),
        share_(context.config, context.index, context.group),
        track_(context.track()),
        random_(context.Key(Purpose::kAction)),
        environments_(context, kind, policy_.masked),
        tables_(environments_.tables()),
        normalizers_(context, interface.observations, share_.count),
        inputs_(context.engine.MakeInputBuffer({.rows = share_.count})),
        // Of one size for all actors, so that a server can merge their requests.
        predictor_(context.engine.MakePredictor({.max_rows = share_.most})),
        actions_(ActionColumns(policy_), share_.count),
        zeros_(context.engine.model().architecture().outputs()),
        last_(inputs_->bytes(0).size()),
        in_episode_(share_.count) {}

  Routine Run() override {
    Observe();
    for (int slot = 0; slot < share_.count; ++slot) StartIfNew(slot);
    // No update can come before a first step is kept, which a slot that sits out puts off.
    Until may_step(replay_.updated(), [&] { return !has_kept_ || replay_.MayStep(); });
    for (int64_t round = 0; !environments_.needs_reset(); ++round) {
      track_.Switch(Activity::kWaiting);
      co_yield may_step;
      const int acting = environments_.CountActing();
      const int64_t step = context_.scoreboard.Claim(acting);
      const int allowed = context_.Allowed(step, acting);
      if (allowed == 0 && acting > 0) break;
      const int count = allowed == acting ? share_.count : allowed;

      const double began = track_.Switch(Activity::kInference);
      ForActing([&](int first, int rows) {
        normalizers_.Normalize(inputs_->bytes(first, rows), /*acted_on=*/true);
      });
      const int64_t run_step = context_.scoreboard.RunStep(step);
      const int64_t acted_at = context_.engine.model().updates();
      const bool predicts = run_step >= context_.config.learn.replay.start;
      if (predicts) {
        predictor_->Submit(Rows{inputs_.get(), 0, share_.count});
        co_yield *predictor_;
      }
      const double answered = track_.Switch(Activity::kEnvironment);
      if (predicts) context_.record().latencies.Add(answered - began);
      for (int slot = 0; slot < count; ++slot) {
        if (!environments_.acts(slot)) continue;
        Act(slot, predicts ? &predictor_->outputs()[slot * zeros_.size()] : zeros_.data(),
            run_step);
      }
      if (Pending& stepped = environments_.Step(count); !stepped.Ready()) co_yield stepped;

      track_.Switch(Activity::kCopies);
      RequireValidStep(kind_, tables_, count / share_.agents);
      Observe();
      for (int slot = 0; environments_.stepped(slot); ++slot) {
        if (!tables_.transitions[slot].pending) Keep(slot, acted_at);
        StartIfNew(slot);
      }
      if (round % kNormalizerSteps == 0) normalizers_.Exchange();
      // Only now, so that the updates which these steps call for can draw them.
      environments_.Count(count, step);
      context_.exchange.work().Ring();
    }
    track_.Switch(Activity::kWaiting);
    Until trained(replay_.updated(), [&] { return !has_kept_ || !replay_.UpdateDue(); });
    co_yield trained;
  }

 private:
  int Lane(int env) const { return static_cast<int>(share_.first_in_rank) + env; }
  Observed Current(int env) const {
    return {inputs_->bytes(env).data(), StepTables::Mask(tables_.observations, env)};
  }

  // Calls `work` with the first and the count of each stretch of slots that act.
  template <typename Work>
  void ForActing(const Work& work) const {
    if (!kind_.sits_out) return work(0, share_.count);
    for (int slot = 0; slot < share_.count; ++slot) {
      if (environments_.acts(slot)) work(slot, 1);
    }
  }

  void Observe() const {
    ForActing([&](int first, int rows) {
      interface_.observations.Encode(tables_.observations, first, inputs_->bytes(first, rows));
    });
  }

  void StartIfNew(int slot) {
    if (in_episode_[slot] || !environments_.acts(slot)) return;
    in_episode_[slot] = true;
    replay_.table().Start(Lane(slot), Current(slot));
  }

  void Act(int env, const float* outputs, int64_t step) {
    auto* const choices = actions_.row<int32_t>(Rollout::kChoices, env);
    auto* const sample = actions_.row<float>(Rollout::kSample, env);
    algorithm_.Act(outputs, Current(env).mask, step, random_, choices, sample);
    interface_.actions.Decode(choices, sample, tables_.actions, env);
  }

  void Keep(int env, int64_t acted_at) {
    const Replay& table = replay_.table();
    const Outcome& outcome = tables_.transitions[env].outcome;
    const TakenStep step{
        actions_.row<std::byte>(policy_.choices > 0 ? Rollout::kChoices : Rollout::kSample, env),
        outcome.reward, acted_at};
    normalizers_.CountReward(outcome.reward);
    has_kept_ = true;
    in_episode_[env] = !outcome.ended();
    if (!outcome.ended()) return table.Continue(Lane(env), step, Current(env));
    if (outcome.terminated) {
      table.Terminate(Lane(env), step);
    } else {
      interface_.observations.Encode(tables_.last_observations, env, last_);
      table.Continue(Lane(env), step,
                     {last_.data(), StepTables::Mask(tables_.last_observations, env)});
    }
  }

  ActorContext context_;
  const EnvironmentKind& kind_;
  const ModelInterface& interface_;
  const Distribution& policy_;
  const ReplayAlgorithm& algorithm_;
  const PacedReplay& replay_;
  EnvironmentShare share_;
  Track track_;
  Random random_;
  ActorEnvironments environments_;
  const StepTables& tables_;
  RunningNormalizers normalizers_;
  std::unique_ptr<InputBuffer> inputs_;  // Replay takes them before they are normalised.
  std::unique_ptr<Predictor> predictor_;
  Table actions_;
  std::vector<float> zeros_;     // One row's outputs.
  std::vector<std::byte> last_;  // Of an episode that was truncated.
  std::vector<bool> in_episode_;
  bool has_kept_ = false;
};

}  // namespace

std::unique_ptr<Actor> MakeReplayActor(const ActorContext& context, const EnvironmentKind& kind,
                                       const ModelInterface& interface,
                                       const ReplayAlgorithm& algorithm) {
  return std::make_unique<ReplayActor>(context, kind, interface, algorithm);
}

}  // namespace hogpen
