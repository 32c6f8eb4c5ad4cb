#include "actors/collector.h"

#include <algorithm>

namespace hogpen {

Collector::Collector(const ActorContext& context, const EnvironmentKind& kind,
                     const ModelInterface& interface, Algorithm& algorithm,
                     RunningNormalizers& normalizers)
    : context_(context),
      interface_(interface),
      algorithm_(algorithm),
      normalizers_(normalizers),
      share_(context.config, context.index, context.group),
      outputs_(context.engine.model().architecture().outputs()),
      random_(context.Key(Purpose::kAction)),
      environments_(context, kind, interface.actions.distribution().masked),
      tables_(environments_.tables()),
      state_(context.engine.model().architecture(), share_.count),
      // Of one size for all actors, so that a server can merge their requests.
      online_(context.engine.MakePredictor({.max_rows = share_.most})),
      target_(
          context.config.learn.target_every
              ? context.engine.MakePredictor({.max_rows = share_.most, .weights = Weights::kTarget})
              : nullptr),
      critic_(target_ ? *target_ : *online_) {
  if (context.config.learn.update == UpdateMode::kSync) {
    for (int env = 0; env < share_.count; ++env) {
      environment_streams_.emplace_back(
          context.EnvironmentKey(Purpose::kAction, share_.first + env));
    }
  }
}

Routine Collector::Collect(const Turn& turn, const Rollout& rollout, Routine& meanwhile) {
  const Track track = context_.track();
  for (int t = 0; t <= rollout.steps; ++t) {
    // After the last step there is only a state to value.
    const bool last = t == rollout.steps;
    const int64_t step = turn.first + (t * turn.stride) + turn.offset;
    const int count = last ? 0 : context_.Allowed(step, rollout.envs);
    if (count == 0 && !turn.whole) co_return;
    if (environments_.needs_reset()) {
      state_.ResetAll();
      co_yield environments_.Reset();
    }

    const double began = track.Switch(Activity::kInference);
    Encode(tables_.observations, 0,
           rollout.observations->bytes(rollout.Block(t).first, rollout.envs), /*acted_on=*/!last);
    // Without a target network, the pass that chooses the actions values the states too.
    Predictor& first = last ? critic_ : *online_;
    first.Submit(rollout.Block(t));
    if (!meanwhile.done()) {
      meanwhile.Ready();  // Moves it on, if it can move.
      track.Switch(Activity::kInference);
    }
    co_yield first;
    if (t > 0 && &first != &critic_) {
      track.Switch(Activity::kInference);
      critic_.Submit(rollout.Block(t));
      co_yield critic_;
    }
    const double answered = track.Switch(Activity::kEnvironment);
    if (t > 0) TakeNextValues(rollout, t - 1, Ending::kNone);
    if (last) break;

    context_.record().latencies.Add(answered - began);
    Act(rollout, t, count, turn.first + t);
    state_.Advance(online_->outputs());
    if (Pending& stepped = environments_.Step(count); !stepped.Ready()) co_yield stepped;
    environments_.Count(count, step);
    if (!Record(rollout, t, count) || !turn.whole) continue;
    track.Switch(Activity::kInference);
    critic_.Submit(rollout.Block(rollout.steps + 1));
    co_yield critic_;
    TakeNextValues(rollout, t, Ending::kTruncated);
  }
}

void Collector::Encode(const Table& observations, int first, std::span<std::byte> rows,
                       bool acted_on) {
  state_.Fill(rows, first, [&](std::span<std::byte> encoded) {
    interface_.observations.Encode(observations, first, encoded);
    normalizers_.Normalize(encoded, acted_on);
  });
}

void Collector::TakeNextValues(const Rollout& rollout, int t, Ending of) const {
  const Table& next = of == Ending::kNone ? tables_.observations : tables_.last_observations;
  const float* const outputs = critic_.outputs().data();
  for (int env = 0; env < rollout.envs; ++env) {
    const int64_t row = rollout.Block(t).first + env;
    if (rollout.ending(row) != of) continue;
    rollout.at(Rollout::kNextValue, row) =
        algorithm_.Value(outputs + (env * outputs_), StepTables::Mask(next, env));
  }
}

void Collector::Act(const Rollout& rollout, int t, int count, int64_t number) {
  const Distribution& policy = interface_.actions.distribution();
  const float* outputs = online_->outputs().data();
  for (int env = 0; env < count; ++env, outputs += outputs_) {
    const int64_t row = rollout.Block(t).first + env;
    const uint8_t* const mask =
        policy.masked ? StepTables::Mask(tables_.observations, env) : nullptr;
    if (mask != nullptr)
      std::copy_n(mask, policy.logits, rollout.table.row<uint8_t>(Rollout::kMask, row));
    rollout.at(Rollout::kValue, row) = algorithm_.Value(outputs, mask);
    if (environment_streams_.empty()) {
      algorithm_.Act(outputs, rollout, row, random_);
    } else {
      Random random = environment_streams_[env].At(number);
      algorithm_.Act(outputs, rollout, row, random);
    }
    const PolicyAction action = rollout.action(row);
    interface_.actions.Decode(action.choices, action.sample, tables_.actions, env);
  }
}

bool Collector::Record(const Rollout& rollout, int t, int count) {
  bool cut_short = false;
  for (int env = 0; env < count; ++env) {
    const int64_t row = rollout.Block(t).first + env;
    const Outcome& outcome = tables_.transitions[env].outcome;
    rollout.at(Rollout::kReward, row) = outcome.reward;
    rollout.ending(row) = EndingOf(outcome.terminated, outcome.truncated);
    if (outcome.cut_short()) {
      cut_short = true;
      const std::span<std::byte> last =
          rollout.observations->bytes(rollout.Block(rollout.steps + 1).first + env);
      Encode(tables_.last_observations, env, last, /*acted_on=*/false);
    }
    if (rollout.ending(row) != Ending::kNone) state_.Reset(env);
  }
  return cut_short;
}

}  // namespace hogpen
