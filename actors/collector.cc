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
      open_(interface.actions.distribution(), kind.sits_out ? share_.count : 0,
            context.engine.model().architecture().input().row_bytes()),
      seating_(context.config.learn.self_play, share_),
      // Of one size for all actors, so that a server can merge their requests.
      online_(context.engine.MakePredictor({.max_rows = share_.most})),
      target_(
          context.config.learn.target_period()
              ? context.engine.MakePredictor({.max_rows = share_.most, .weights = Weights::kTarget})
              : nullptr),
      critic_(context.config.learn.target_every ? *target_ : *online_) {
  if (context.config.learn.update == UpdateMode::kSync) {
    for (int env = 0; env < share_.count; ++env) {
      environment_streams_.emplace_back(
          context.EnvironmentKey(Purpose::kAction, share_.first + env));
    }
  }
}

Routine Collector::Collect(const Turn& turn, const Rollout& rollout, Routine& meanwhile) {
  const Track track = context_.track();
  taken_ = 0;
  for (int t = 0; t <= rollout.steps; ++t) {
    // After the last step there is only a state to value.
    const bool last = t == rollout.steps;
    const int64_t step = turn.first + (t * turn.stride) + turn.offset;
    const int count = last ? 0 : context_.Allowed(step, rollout.envs);
    if (count == 0 && !turn.whole) co_return;
    if (environments_.needs_reset()) {
      state_.ResetAll();
      open_.CloseAll();
      co_yield environments_.Reset();
    }

    const double began = track.Switch(Activity::kInference);
    Observe(rollout, t);
    // Without a target network, the pass that chooses the actions values the states too.
    Predictor& first = last ? critic_ : *online_;
    first.Submit(rollout.Block(t));
    if (!meanwhile.done()) {
      meanwhile.Ready();  // Moves it on, if it can move.
      track.Switch(Activity::kInference);
    }
    co_yield first;
    if (target_ && !last && (t > 0 || target_.get() != &critic_)) {
      track.Switch(Activity::kInference);
      target_->Submit(rollout.Block(t));
      co_yield *target_;
    }
    const double answered = track.Switch(Activity::kEnvironment);
    if (t > 0) TakeNextValues(rollout, t - 1, Ending::kNone);
    if (last) break;

    context_.record().latencies.Add(answered - began);
    Act(rollout, t, count, turn.first + t);
    state_.Advance(online_->outputs());
    if (Pending& stepped = environments_.Step(count); !stepped.Ready()) co_yield stepped;
    taken_ += environments_.Count(count, step);
    if (!Record(rollout, t) || !turn.whole) continue;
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

void Collector::Observe(const Rollout& rollout, int t) {
  const int64_t first = rollout.Block(t).first;
  const bool acted_on = t < rollout.steps;
  if (environments_.CountActing() == rollout.envs) {
    return Encode(tables_.observations, 0, rollout.observations->bytes(first, rollout.envs),
                  acted_on);
  }
  for (int slot = 0; slot < rollout.envs; ++slot) {
    const std::span<std::byte> row = rollout.observations->bytes(first + slot);
    if (environments_.acts(slot)) {
      Encode(tables_.observations, slot, row, acted_on);
      continue;
    }
    state_.Fill(row, slot, [&](std::span<std::byte> encoded) {
      std::ranges::copy(open_.input(slot).first(encoded.size()), encoded.begin());
    });
  }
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
  for (int slot = 0; slot < count; ++slot) {
    const int64_t row = rollout.Block(t).first + slot;
    const float* const outputs =
        &(seating_.past(slot) ? target_ : online_)->outputs()[slot * outputs_];
    const bool acts = environments_.acts(slot);
    const bool repeats = !acts && open_.open(slot);
    uint8_t* const mask = policy.masked ? rollout.table.row<uint8_t>(Rollout::kMask, row) : nullptr;
    if (repeats) {
      open_.Repeat(slot, rollout, row);
    } else if (mask != nullptr) {
      acts ? std::copy_n(StepTables::Mask(tables_.observations, slot), policy.logits, mask)
           : std::fill_n(mask, policy.logits, 1);
    }
    rollout.at(Rollout::kValue, row) = algorithm_.Value(outputs, mask);
    if (repeats) continue;
    // Also for a slot that sits out, as a recurrent model's sequence may take its row in.
    if (environment_streams_.empty()) {
      algorithm_.Act(outputs, rollout, row, random_);
    } else {
      Random random = environment_streams_[slot].At(number);
      algorithm_.Act(outputs, rollout, row, random);
    }
    if (!acts) continue;
    const PolicyAction action = rollout.action(row);
    interface_.actions.Decode(action.choices, action.sample, tables_.actions, slot);
  }
}

bool Collector::Record(const Rollout& rollout, int t) {
  bool cut_short = false;
  for (int slot = 0; environments_.stepped(slot); ++slot) {
    const int64_t row = rollout.Block(t).first + slot;
    const Transition& transition = tables_.transitions[slot];
    const Outcome& outcome = transition.outcome;
    rollout.at(Rollout::kReward, row) = outcome.reward;
    rollout.ending(row) = transition.pending || seating_.past(slot)
                              ? Ending::kPending
                              : EndingOf(outcome.terminated, outcome.truncated);
    if (rollout.ending(row) == Ending::kTruncated) {
      cut_short = true;
      const std::span<std::byte> last =
          rollout.observations->bytes(rollout.Block(rollout.steps + 1).first + slot);
      Encode(tables_.last_observations, slot, last, /*acted_on=*/false);
    }
    if (rollout.ending(row) != Ending::kNone) state_.Reset(slot);
    if (!context_.config.sits_out) continue;
    if (!transition.pending) {
      open_.Close(slot);
    } else if (environments_.acted(slot)) {
      open_.Open(slot, rollout, row);
    }
  }
  for (int slot = 0; context_.config.learn.self_play.enabled && environments_.stepped(slot);
       slot += 2) {
    if (tables_.transitions[slot].score || tables_.transitions[slot + 1].score)
      seating_.ChangeSeats(slot);
  }
  return cut_short;
}

}  // namespace hogpen
