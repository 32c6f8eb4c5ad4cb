#include "learner/loop/host_feeder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "actors/collection/paced_replay.h"

namespace hogpen {

HostFeeder::HostFeeder(const ActorContext& context, RunningNormalizers& normalizers)
    : context_(context),
      plan_(*context.loop),
      normalizers_(normalizers),
      share_(context.share()),
      observation_bytes_(plan_.program.model.input().observation_bytes()),
      outputs_(plan_.program.model.outputs()),
      table_(ColumnsFor(plan_.program.policy, plan_.batch), share_.count),
      slots_(table_.column<SlotStep>(kSlot)),
      observations_(share_.count * observation_bytes_),
      last_observations_(observations_.size()),
      act_(plan_.program.act, share_.count),
      value_(plan_.program.value, share_.count),
      scattered_(context.engine.MakeInputBuffer({.rows = share_.count})) {
  for (int slot = 0; slot < share_.count; ++slot)
    streams_.emplace_back(context.EnvironmentKey(Purpose::kAction, share_.first + slot));
  // Of one size for all actors, so that a server can merge their requests.
  const auto make = [&](Weights weights) {
    return context.engine.MakePredictor({.max_rows = share_.most, .weights = weights});
  };
  online_ = make(Weights::kOnline);
  if (plan_.copy_target_every()) target_ = make(Weights::kTarget);
  if (plan_.self_play) opponent_ = make(Weights::kOpponent);
}

Routine HostFeeder::Step(StepNumber number) {
  Receive(number);
  TakeObservations(number);
  Predictor& critic = target_ ? *target_ : *online_;
  // First, as acting replaces the recurrent state of the last observations.
  if (!truncated_.slots.empty()) {
    co_yield Predict(critic, truncated_);
    Value(critic, truncated_, RolloutColumns::kNextValue, kLastMask);
  }
  if (target_ && !continued_.slots.empty()) {
    co_yield Predict(critic, continued_);
    Value(critic, continued_, RolloutColumns::kNextValue, kMask);
  }
  // Without a target network, the pass that chooses the actions values the states too.
  const bool bootstraps = !target_ && !continued_.slots.empty();
  if (!own_.slots.empty() && (number.acts || bootstraps)) {
    co_yield Predict(*online_, own_);
    if (!plan_.replay) Value(*online_, own_, RolloutColumns::kValue, kMask);
    if (number.acts) Act(*online_, own_, number);
  }
  const RolloutView& view = rollout_->view;
  for (size_t i = 0; bootstraps && i < continued_.slots.size(); ++i) {
    view.floats(RolloutColumns::kNextValue)[continued_.rows[i]] =
        view.floats(RolloutColumns::kValue)[continued_.inputs[i]];
  }
  if (!opposing_.slots.empty() && number.acts) {
    co_yield Predict(*opponent_, opposing_);
    Act(*opponent_, opposing_, number);
  }
}

void HostFeeder::Receive(const StepNumber& number) {
  const RolloutView& view = rollout_->view;
  const Rollout* const before = std::exchange(before_, rollout_);
  const bool carries =
      number.step == 0 && !plan_.replay && before != nullptr && (view.state > 0 || view.sits_out);
  for (Selection* const selection : {&own_, &opposing_, &continued_, &truncated_})
    selection->Clear();
  for (int env = 0; env < share_.count; ++env) {
    const SlotStep& slot = slots_[env];
    if (carries) view.Carry(before->view, env, slot.carried, OneThread::Copy);
    view.Record(env, slot, number.step);
    if (number.taught)
      view.Overrule(env, slot, table_.row<int32_t>(kChoices, env), table_.row<float>(kSample, env));
    const int64_t row = view.Index(slot.position, env);
    if (slot.observes) (slot.opponent ? opposing_ : own_).Add(env, row, row);
    if (plan_.batch.keeps_outcomes && slot.ending != Ending::kPending)
      KeepOutcome(env, row - view.envs);
    if (plan_.replay) {
      const int64_t offset = env * observation_bytes_;
      context_.replay->table().view().Store<OneThread>(
          static_cast<int>(share_.first_in_rank) + env,
          ArrivalOf(view, env, slot, number.iteration.updates,
                    {&observations_[offset], table_.row<uint8_t>(kMask, env)},
                    {&last_observations_[offset], table_.row<uint8_t>(kLastMask, env)},
                    table_.row<std::byte>(kHindsight, env)));
    } else if (slot.ending == Ending::kNone) {
      continued_.Add(env, row, row - view.envs);
    } else if (slot.ending == Ending::kTruncated) {
      truncated_.Add(env, view.Index(view.steps + 1, env), row - view.envs);
    }
  }
}

void HostFeeder::KeepOutcome(int env, int64_t row) {
  const Table& outcomes = rollout_->outcomes;
  const std::span<std::byte> next(outcomes.row<std::byte>(Rollout::kNext, row), observation_bytes_);
  const auto& from = slots_[env].ending == Ending::kNone ? observations_ : last_observations_;
  std::memcpy(next.data(), &from[env * observation_bytes_], next.size());
  normalizers_.Normalize(next, /*counts=*/false);
  *outcomes.row<float>(Rollout::kScore, row) = *table_.row<float>(kScore, env);
  std::copy_n(table_.row<float>(kInfo, env), plan_.batch.info.size(),
              outcomes.row<float>(Rollout::kInfo, row));
}

void HostFeeder::TakeObservations(const StepNumber& number) {
  const RolloutView& view = rollout_->view;
  // As on a GPU, the statistics for a replay are of the states that outcomes have led to.
  const auto counts = [&](int env) {
    return plan_.replay ? slots_[env].ending != Ending::kPending : number.acts;
  };
  for (int first = 0, end = 0; first < share_.count; first = end) {
    const SlotStep& slot = slots_[first];
    // Those that lie together in the rollout, and are treated alike.
    end = first + 1;
    while (!view.sits_out && view.state == 0 && end < share_.count && counts(end) == counts(first))
      ++end;
    if (!slot.observes) continue;
    const std::span<std::byte> rows(view.Row(slot.position, first),
                                    (end - first) * observation_bytes_);
    std::memcpy(rows.data(), &observations_[first * observation_bytes_], rows.size());
    normalizers_.Normalize(rows, counts(first));
  }
  for (const int64_t env : truncated_.slots) {
    const std::span<std::byte> row(view.LastRow(static_cast<int>(env)), observation_bytes_);
    std::memcpy(row.data(), &last_observations_[env * observation_bytes_], row.size());
    normalizers_.Normalize(row, /*counts=*/false);
  }
}

Pending& HostFeeder::Predict(Predictor& predictor, const Selection& selection) const {
  InputBuffer& inputs = *rollout_->observations;
  const auto count = static_cast<int>(selection.slots.size());
  if (count == share_.count && !plan_.batch.sits_out) {
    predictor.Submit(Rows{&inputs, selection.inputs[0], count});
    return predictor;
  }
  for (int i = 0; i < count; ++i)
    std::ranges::copy(inputs.bytes(selection.inputs[i]), scattered_->bytes(i).begin());
  predictor.Submit(Rows{scattered_.get(), 0, count});
  return predictor;
}

void HostFeeder::Value(const Predictor& predictor, const Selection& selection,
                       RolloutColumns::Field to, Field masks) {
  value_.Bind(kOutputBuffer, predictor.outputs().data(), outputs_);
  value_.Bind("mask", table_.row<uint8_t>(masks), selection.slots.data());
  value_.Bind("value", rollout_->view.floats(to), selection.rows.data());
  value_.Run(std::ssize(selection.slots));
}

void HostFeeder::Act(const Predictor& predictor, const Selection& selection,
                     const StepNumber& number) {
  const RolloutView& view = rollout_->view;
  const Distribution& policy = plan_.program.policy;
  const float* const outputs = predictor.outputs().data();
  const int64_t count = std::ssize(selection.slots);
  for (int64_t i = 0; i < count; ++i) {
    const int env = selection.slots[i];
    Random random = streams_[env].At(number.iteration.first + number.step);
    act_.DrawNoise(i, random);
    if (policy.masked) {
      std::copy_n(table_.row<uint8_t>(kMask, env), policy.logits,
                  view.table.row<uint8_t>(RolloutColumns::kMask, selection.rows[i]));
    }
    if (view.state > 0)
      view.PassState(slots_[env].position, env, outputs + ((i + 1) * outputs_) - view.state);
  }
  act_.Bind(kOutputBuffer, outputs, outputs_);
  act_.Bind(rollout_->table, selection.rows.data());
  act_.Run(count, number.iteration.coefficients);
  const auto hand_over = [&](const auto* from, auto* to, int64_t width) {
    for (int64_t k = 0; k < width; ++k) {
      for (int64_t i = 0; i < count; ++i)
        to[(selection.slots[i] * width) + k] = from[(selection.rows[i] * width) + k];
    }
  };
  hand_over(view.table.row<int32_t>(RolloutColumns::kChoices), table_.row<int32_t>(kChoices),
            policy.choices);
  hand_over(view.floats(RolloutColumns::kSample), table_.row<float>(kSample), policy.continuous);
}

}  // namespace hogpen
