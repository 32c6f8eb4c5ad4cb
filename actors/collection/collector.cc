#include "actors/collection/collector.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <utility>

namespace hogpen {
namespace {

std::optional<GpuRows> RowsOnGpu(Feeder& feeder, const ObservationEncoder& encoder) {
  if (!feeder.observations().empty()) return std::nullopt;
  return GpuRows{feeder.ShareObservations(), encoder.Places()};
}

}  // namespace

Collector::Collector(const ActorContext& context, const EnvironmentKind& kind,
                     const ActionDecoder& actions, ObservationEncoder encoder, Feeder& feeder)
    : context_(context),
      plan_(*context.loop),
      actions_(actions),
      encoder_(std::move(encoder)),
      feeder_(feeder),
      fed_(feeder.table()),
      slots_(fed_.column<SlotStep>(Feeder::kSlot)),
      track_(context.track()),
      environments_(context, kind, actions.distribution().masked, RowsOnGpu(feeder, encoder_)),
      tables_(environments_.tables()),
      seating_(plan_, context.share()) {
  std::ranges::fill(slots_, SlotStep());
}

Routine Collector::Collect(const Iteration& iteration, const std::function<void()>& meanwhile) {
  const bool replays = plan_.replay.has_value();
  StepNumber number{{iteration.first}};
  taken_ = 0;
  if (!replays) BeginRollout();
  for (number.step = stepping_ > 0 ? 1 : 0; number.step <= plan_.batch.steps; ++number.step) {
    number.taught = stepping_ > 0 && environments_.taught();
    if (stepping_ > 0) {
      track_.Switch(Activity::kEnvironment);
      if (Pending& stepped = environments_.pending(); !stepped.Ready()) co_yield stepped;
      TakeOutcomes();
    }
    const int64_t first = iteration.first + (number.step * iteration.stride);
    int count = static_cast<int>(slots_.size());
    if (!context_.plan.in_team) count = context_.Allowed(first + iteration.offset, count);
    // After a rollout's last step there is only a state to value.
    if (number.step == plan_.batch.steps && !replays) count = 0;
    if (count == 0 && !iteration.whole && !replays) co_return;
    if (count > 0 && environments_.needs_reset()) {
      for (SlotStep& slot : slots_) slot.fresh = true;
      co_yield environments_.Reset();
    }

    const double began = track_.Switch(Activity::kCopies);
    Observe();
    if (number.step == 0 || replays)
      number.iteration.coefficients =
          plan_.program.coefficients(context_.scoreboard.RunStep(first));
    number.iteration.updates = static_cast<uint32_t>(context_.engine.model().updates());
    // A step's draws then depend on its own number, as they do for environments on the GPU.
    if (replays) number.iteration.first = first - number.step;
    number.acts = count > 0;
    track_.Switch(Activity::kInference);
    co_yield feeder_.Step(number);
    for (SlotStep& slot : slots_) slot.ending = Ending::kPending;
    if (count == 0) co_return;

    context_.record().latencies.Add(track_.Switch(Activity::kEnvironment) - began);
    Choose(count, first + iteration.offset);
    if (number.step == plan_.batch.steps) co_return;
    environments_.Step(stepping_);
    meanwhile();
  }
}

Routine Collector::StartNextStep() {
  if (!plan_.replay || stepping_ == 0) co_return;
  track_.Switch(Activity::kEnvironment);
  environments_.Step(stepping_);
  if (plan_.replay->awaits_steps) co_yield environments_.pending();
}

void Collector::BeginRollout() {
  for (SlotStep& slot : slots_) {
    slot.carried = std::exchange(slot.position, 0);
    slot.ending = Ending::kPending;
  }
}

void Collector::Observe() {
  const std::span<std::byte> rows = feeder_.observations();
  const auto slots = static_cast<int>(slots_.size());
  const size_t row_bytes = rows.size() / slots;
  const int64_t mask_bytes = fed_.columns()[Feeder::kMask].width;
  for (int slot = 0; slot < slots; ++slot) slots_[slot].observes = environments_.acts(slot);
  for (int first = 0, end = 0; first < slots; first = end + 1) {
    for (end = first; end < slots && slots_[end].observes;) ++end;
    if (end == first) continue;
    if (!rows.empty())
      encoder_.Encode(tables_.observations, first,
                      rows.subspan(first * row_bytes, (end - first) * row_bytes));
    std::copy_n(StepTables::Mask(tables_.observations, first), (end - first) * mask_bytes,
                fed_.row<uint8_t>(Feeder::kMask, first));
  }
  for (int slot = 0; plan_.self_play && slot < slots; ++slot)
    slots_[slot].opponent = seating_.past(slot);
}

void Collector::Choose(int count, int64_t number) {
  for (int slot = 0; slot < count; ++slot) {
    if (!slots_[slot].observes) continue;
    slots_[slot].fresh = false;
    actions_.Decode(fed_.row<int32_t>(Feeder::kChoices, slot),
                    fed_.row<float>(Feeder::kSample, slot), tables_.actions, slot);
  }
  stepping_ = count;
  step_number_ = number;
}

void Collector::TakeOutcomes() {
  taken_ += environments_.Count(std::exchange(stepping_, 0), step_number_);
  const std::span<std::byte> last = feeder_.last_observations();
  const size_t row_bytes = last.size() / slots_.size();
  const int64_t mask_bytes = fed_.columns()[Feeder::kMask].width;
  for (int index = 0; environments_.stepped(index); ++index) {
    const Transition& transition = tables_.transitions[index];
    if (transition.pending) continue;
    const Outcome& outcome = transition.outcome;
    SlotStep& slot = slots_[index];
    slot.reward = outcome.reward;
    if (environments_.taught()) {
      actions_.Encode(tables_.actions, index, fed_.row<int32_t>(Feeder::kChoices, index),
                      fed_.row<float>(Feeder::kSample, index));
    }
    slot.fresh = outcome.ended();
    if (!plan_.replay) ++slot.position;
    // A past version's actions are not learned from.
    if (!slot.opponent) slot.ending = EndingOf(outcome.terminated, outcome.truncated);
    if (plan_.batch.hindsight_bytes() > 0) TakeHindsight(index, outcome.ended());
    if (plan_.batch.keeps_outcomes) KeepOutcome(index, last.subspan(index * row_bytes, row_bytes));
    if (slot.ending != Ending::kTruncated) continue;
    if (!last.empty())
      encoder_.Encode(tables_.last_observations, index, last.subspan(index * row_bytes, row_bytes));
    std::copy_n(StepTables::Mask(tables_.last_observations, index), mask_bytes,
                fed_.row<uint8_t>(Feeder::kLastMask, index));
  }
  for (int slot = 0; seating_.changes() && environments_.stepped(slot); slot += 2) {
    if (tables_.transitions[slot].score || tables_.transitions[slot + 1].score)
      seating_.ChangeSeats(slot);
  }
}

void Collector::KeepOutcome(int slot, std::span<std::byte> last) {
  const Transition& transition = tables_.transitions[slot];
  *fed_.row<float>(Feeder::kScore, slot) = static_cast<float>(transition.score.value_or(NAN));
  environments_.PickNumbers(slot, fed_.row<float>(Feeder::kInfo, slot));
  if (!transition.outcome.terminated) return;
  // A game goes on after the loss of a life.
  const bool goes_on = !transition.score && !transition.idle;
  encoder_.Encode(goes_on ? tables_.observations : tables_.last_observations, slot, last);
}

void Collector::TakeHindsight(int slot, bool ended) {
  const GoalPlaces& goals = plan_.batch.replay->goals;
  reached_.resize(encoder_.input().observation_bytes());
  encoder_.Encode(ended ? tables_.last_observations : tables_.observations, slot, reached_);
  std::byte* const to = fed_.row<std::byte>(Feeder::kHindsight, slot);
  std::memcpy(to, &environments_.relabels()[int64_t{slot} * Relabel::kPerStep], kRelabelBytes);
  std::memcpy(to + kRelabelBytes, &reached_[goals.achieved], goals.bytes);
}

}  // namespace hogpen
