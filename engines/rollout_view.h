// A rollout's memory, on the host or on a GPU, and how a step is recorded in it.
//
// Each slot has a lane of rows, and only its actions take one. So a slot that sits out leaves no
// gap in a recurrent model's sequence, and the rest of its lane stays Ending::kPending. An action
// whose outcome has not come by the end moves to the start of the next rollout.
#ifndef HOGPEN_ENGINES_ROLLOUT_VIEW_H_
#define HOGPEN_ENGINES_ROLLOUT_VIEW_H_

#include <cstddef>
#include <cstdint>

#include "common/any_device.h"
#include "common/spaces/table_view.h"
#include "objectives/returns.h"
#include "objectives/rollout_columns.h"
#include "objectives/training_result.h"

namespace hogpen {

// What a collector knows of a slot at one step.
struct alignas(16) SlotStep {
  // The outcome of its last action, unless that is Ending::kPending.
  float reward = 0;
  Ending ending = Ending::kPending;
  bool observes = false;  // Whether it has a state to act in, and does not sit the step out.
  bool fresh = true;      // Whether that state starts an episode.
  bool opponent = false;  // Whether Weights::kOpponent acts for it.
  int32_t position = 0;   // In its lane: of that state, or of the action that is still open.
  int32_t carried = 0;    // At a rollout's first step, its last position in the one before.
};

struct ActingIteration {
  int64_t first = 0;  // The number of its first step in the run.
  Coefficients coefficients{};
  uint32_t updates = 0;  // The low bits of SharedModel::updates().
};

struct StepNumber {
  ActingIteration iteration;
  int step = 0;
  bool acts = true;     // After a rollout's last step there are only outcomes to take.
  bool taught = false;  // Whether the outcomes are of other actions than those that were chosen.
};

struct RolloutView : RolloutColumns {
  HOGPEN_ANY_DEVICE int64_t Index(int position, int env) const {
    return (int64_t{position} * envs) + env;
  }
  HOGPEN_ANY_DEVICE std::byte* Row(int position, int env) const {
    return rows + (Index(position, env) * row_bytes);
  }
  HOGPEN_ANY_DEVICE std::byte* LastRow(int env) const { return Row(steps + 1, env); }
  // The flag that precedes a recurrent state.
  HOGPEN_ANY_DEVICE float* Flag(std::byte* row) const {
    return reinterpret_cast<float*>(row + flag_offset);
  }

  HOGPEN_ANY_DEVICE float* floats(Field field) const { return table.row<float>(field); }
  HOGPEN_ANY_DEVICE Ending* endings() const { return table.row<Ending>(kEnding); }

  // `corrected` says that Program::reassess has run. Then `relinks` is as in Trajectories.
  HOGPEN_ANY_DEVICE Trajectories trajectories(bool corrected, bool relinks) const {
    return {.steps = steps,
            .envs = envs,
            .rewards = floats(kReward),
            .endings = endings(),
            .values = floats(kValue),
            .next_values = floats(kNextValue),
            .weights = corrected ? floats(kWeight) : nullptr,
            .relinks = corrected && relinks,
            .targets = floats(kTarget),
            .advantages = floats(kAdvantage)};
  }

  HOGPEN_ANY_DEVICE void Record(int env, const SlotStep& slot, int step) const {
    for (int t = 0; sits_out && step == 0 && t < steps; ++t)
      endings()[Index(t, env)] = Ending::kPending;
    if (slot.ending != Ending::kPending || advance == 0) {
      floats(kReward)[Index(slot.position - advance, env)] = slot.reward;
      endings()[Index(slot.position - advance, env)] = slot.ending;
    }
    if (state > 0 && slot.observes && slot.fresh) *Flag(Row(slot.position, env)) = 0;
  }

  // Replaces the action that has led to the slot's outcome.
  HOGPEN_ANY_DEVICE void Overrule(int env, const SlotStep& slot, const int32_t* choices,
                                  const float* sample) const {
    if (slot.ending == Ending::kPending) return;
    const int64_t index = Index(slot.position - advance, env);
    for (int64_t i = 0; 4 * i < table.row_bytes[kChoices]; ++i)
      table.row<int32_t>(kChoices, index)[i] = choices[i];
    for (int64_t i = 0; 4 * i < table.row_bytes[kSample]; ++i)
      table.row<float>(kSample, index)[i] = sample[i];
  }

  // Gives the state that the model has after acting at `position` to both rows that may follow.
  // Threads that share the work each start at their own `first` float.
  HOGPEN_ANY_DEVICE void PassState(int position, int env, const float* next, int first = 0,
                                   int sharers = 1) const {
    float* const following = Flag(Row(position + advance, env));
    float* const last = Flag(LastRow(env));
    // On a GPU a store would hold up the next load, so several loads come first.
    constexpr int kAhead = 8;
    for (int start = first; state > 0 && start <= state; start += kAhead * sharers) {
      float values[kAhead] = {};
      for (int k = 0, i = start; k < kAhead; ++k, i += sharers) {
        if (i <= state) values[k] = i == 0 ? 1 : next[i - 1];
      }
      for (int k = 0, i = start; k < kAhead; ++k, i += sharers) {
        if (i <= state) following[i] = last[i] = values[k];
      }
    }
  }

  // Starts a lane from `position` of the last rollout's, which may be this very memory.
  template <typename Copy>
  HOGPEN_ANY_DEVICE void Carry(const RolloutView& before, int env, int position,
                               const Copy& copy) const {
    const auto move = [&](std::byte* to, const std::byte* from, int64_t bytes) {
      if (to != from) copy(to, from, bytes);
    };
    move(Row(0, env), before.Row(position, env), row_bytes);
    if (!sits_out) return;
    for (int column = 0; column < TableView::kMaxColumns; ++column) {
      move(table.row(column, env), before.table.row(column, Index(position, env)),
           table.row_bytes[column]);
    }
    if (state == 0) return;
    move(Row(1, env), before.Row(position + 1, env), row_bytes);
    move(LastRow(env), before.LastRow(env), row_bytes);
  }

  int envs = 0;
  int steps = 0;
  // Rows from one state to the next. 0 if steps only pass through on their way to a replay.
  int advance = 1;
  bool sits_out = false;
  std::byte* rows = nullptr;  // Of the model's input.
  int64_t row_bytes = 0;
  int64_t flag_offset = 0;
  int state = 0;
  TableView table;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_ROLLOUT_VIEW_H_
