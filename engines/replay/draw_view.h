// Draws a minibatch from a replay into the rows and labels that a trainer takes, on the host or on
// a GPU. No one writes the replay meanwhile.
//
// A recurrent model gets sequences, each within one episode and from the state that it had when it
// acted. A sequence's first steps only bring that state up to date (Kapturowski et al., 2019).
//
// The cells that read the rows' next observations are `n_step` steps ahead. So that they see an
// episode's first observations too, a sequence that the episode's start has cut short begins with
// lead-in rows, which only have those as their next observations.
#ifndef HOGPEN_ENGINES_REPLAY_DRAW_VIEW_H_
#define HOGPEN_ENGINES_REPLAY_DRAW_VIEW_H_

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "common/random.h"
#include "common/relabel.h"
#include "common/spaces/table_view.h"
#include "engines/replay/priority_tree.h"
#include "engines/replay/replay_view.h"
#include "engines/replay/state_copy.h"
#include "engines/team.h"
#include "objectives/returns.h"
#include "objectives/rollout_columns.h"
#include "objectives/scaling.h"

namespace hogpen {

// Values of an observation that the normaliser changes.
struct FloatRun {
  int64_t offset = 0;  // In bytes.
  int32_t size = 0;
  int32_t feature = 0;
};

// The flag of the row after a lead-in. The cells on the steps' own observations have it as their
// setting "restart", so they start from zeros there, while the other cells go on.
inline constexpr float kAfterLeadIn = 0.5F;

struct DrawView : ReplayColumns {
  static constexpr int kAllSteps = -1;

  // Fills the rows of one sequence, or only that of one step. The first step's team also fills the
  // lead-in. The draws depend only on `update` and `index`.
  template <typename Team>
  HOGPEN_TEAMWORK void Draw(int64_t update, int index, const ReturnRule& returns,
                            int only = kAllSteps) const {
    Random random = stream.At(update).At(index);
    const int64_t leaf = tree.total() > 0 ? tree.Find(random) : -1;
    DrawFrom<Team>(leaf, random, update, index, returns, only);
  }

  // The same, after the first search with that stream. The leaf is -1 if the replay is empty.
  template <typename Team>
  HOGPEN_TEAMWORK void DrawFrom(int64_t leaf, Random& random, int64_t update, int index,
                                const ReturnRule& returns, int only = kAllSteps) const {
    while (leaf >= 0 && tree.sums[leaf] == 0) leaf = tree.Find(random);
    const int lane = leaf < 0 ? 0 : static_cast<int>(leaf / replay.capacity);
    const int64_t newest = replay.newest(lane);
    int64_t number =
        leaf < 0 ? 0 : newest - ((newest - (leaf % replay.capacity)) % replay.capacity);
    if (Team::member() == 0 && only <= 0) {
      drawn[index] = leaf < 0 ? 1 : tree.sums[leaf];
      const auto age = static_cast<int32_t>(update - replay.Head(lane, number).acted_at);
      // A saved replay may be a moment younger than its checkpoint.
      ages[index] = leaf >= 0 && age > 0 ? age : 0;
    }
    // The drawn step is any of those that are trained on. An episode's start cuts the rest short.
    const int trained = sequence - burn_in;
    int first_trained = trained > 1 ? -random.Below(trained) : 0;
    while (first_trained < burn_in && number > 0 &&
           replay.HasStep(lane, number - replay.Head(lane, number).back)) {
      number -= replay.Head(lane, number).back;
      ++first_trained;
    }
    int lead_in = burn_in - first_trained < n_step ? burn_in - first_trained : n_step;
    if (lead_in > 0 && (number == 0 || !BeginsEpisode(lane, number))) lead_in = 0;
    for (int64_t t = -lead_in, reached = 0; t < sequence - lead_in; ++t) {
      const auto row = static_cast<int32_t>((index * sequence) + lead_in + t);
      const bool has_step = number > 0 && t >= 0;
      if (only > 0 && t < only) {
        if (!has_step) continue;
        if (t + 1 == only) reached = Return(lane, number, returns).last;
        for (int i = 0; i < noise; ++i) random.Normal();
        number = replay.After(lane, number);
        continue;
      }
      bool counts = has_step && t >= first_trained && t < first_trained + trained;
      if (has_step) {
        const int64_t last = Fill<Team>(lane, number, row, returns, random);
        if (t == 0) Start<Team>(lane, number, last, row, lead_in);
        // A return that a truncation cuts short would show the cells its last observation twice.
        counts = counts && (last != reached || replay.Head(lane, last).terminated);
        reached = last;
      }
      if (Team::member() == 0) {
        listed[row] = counts ? row : Uncounted(row);
        leaves[row] = replay.Index(lane, number);
        *labels.row<float>(kWeight, row) = 1;
        if (state_count > 0) Flag(row) = t == 0 && lead_in > 0 ? kAfterLeadIn : 1;
      }
      if (t == only && only != kAllSteps) break;
      if (has_step && t + 1 < sequence - lead_in) number = replay.After(lane, number);
    }
  }

  // After all draws, with priorities. The largest weight of a minibatch is 1.
  template <typename Team>
  HOGPEN_TEAMWORK void Weigh() const {
    double least = drawn[0];
    for (int index = 1; index < sequences; ++index) least = fmin(least, drawn[index]);
    for (int row = Team::member(); row < sequences * sequence; row += Team::size()) {
      *labels.row<float>(kWeight, row) =
          static_cast<float>(pow(least / drawn[row / sequence], importance));
    }
  }

  // After the update, from the loss's priority for each row.
  template <typename Team>
  HOGPEN_TEAMWORK void Prioritize(const float* errors) const {
    // Keeps a step whose error was nothing from never being drawn again.
    constexpr double kLeastError = 1e-6;
    tree.Set<Team>(listed, leaves, sequences * sequence, [&](int row) {
      return std::isfinite(errors[row]) ? pow(errors[row] + kLeastError, priority) : 1;
    });
  }

  HOGPEN_ANY_DEVICE std::byte* Row(int64_t row) const { return rows + (row * row_bytes); }
  HOGPEN_ANY_DEVICE float& Flag(int64_t row) const {
    return *reinterpret_cast<float*>(Row(row) + flag_at);
  }
  HOGPEN_ANY_DEVICE bool BeginsEpisode(int lane, int64_t number) const {
    return replay.Head(lane, number - replay.Head(lane, number).back).back == 0;
  }

  struct StepsReturn {
    int64_t last = 0;  // The entry of the last step whose reward it has.
    float reward = 0;
    float discount = 1;
    const std::byte* goal = nullptr;  // In place of the desired one.
  };
  HOGPEN_ANY_DEVICE StepsReturn Return(int lane, int64_t number, const ReturnRule& returns) const {
    StepsReturn sum;
    for (int64_t steps = 1, next = number; next > 0; ++steps) {
      const EntryHead& head = replay.Head(lane, sum.last = next);
      sum.reward +=
          sum.discount * returns.reward_scale * ClippedReward(head.reward, returns.reward_clip);
      sum.discount *= head.terminated ? 0 : returns.gamma;
      next = steps < n_step ? replay.After(lane, sum.last) : 0;
    }
    return sum;
  }

  // With hindsight it may move `number` back to one of that entry's Relabels, which is one step.
  HOGPEN_ANY_DEVICE StepsReturn ReturnInHindsight(int lane, int64_t& number,
                                                  const ReturnRule& returns, Random& random) const {
    if (goals.bytes == 0 || random.Uniform() >= Relabel::kShare)
      return Return(lane, number, returns);
    const std::byte* const hindsight = replay.Entry(lane, number) + replay.hindsight_at();
    const Relabel relabel =
        reinterpret_cast<const Relabel*>(hindsight)[random.Below(Relabel::kPerStep)];
    // The ring may have lost the start of the episode.
    if (!replay.HasStep(lane, number - relabel.back)) return Return(lane, number, returns);
    number -= relabel.back;
    const bool ends = relabel.terminated || replay.Head(lane, number).terminated;
    return {number, returns.reward_scale * ClippedReward(relabel.reward, returns.reward_clip),
            ends ? 0 : returns.gamma, hindsight + kRelabelBytes};
  }

  // Returns StepsReturn::last.
  template <typename Team>
  HOGPEN_TEAMWORK int64_t Fill(int lane, int64_t number, int64_t row, const ReturnRule& returns,
                               Random& random) const {
    const auto [last, reward, discount, goal] = ReturnInHindsight(lane, number, returns, random);
    const int64_t began = number - replay.Head(lane, number).back;
    const bool terminated = replay.Head(lane, last).terminated;
    Observe<Team>(lane, began, Row(row), goal);
    Observe<Team>(lane, terminated ? began : last, Row(row) + next_at, goal);
    auto* const extras = reinterpret_cast<float*>(Row(row) + (2 * next_at));
    Team::Copy(continuous > 0 ? static_cast<void*>(extras) : labels.row(kChoices, row),
               replay.Entry(lane, number) + sizeof(EntryHead), replay.action_bytes);
    const std::byte* const mask = replay.Entry(lane, last) + replay.mask_at();
    for (int64_t i = Team::member(); i < replay.mask_bytes; i += Team::size()) {
      labels.row(kMask, row)[i] = replay.Entry(lane, began)[replay.mask_at() + i];
      labels.row(kNextMask, row)[i] = terminated ? std::byte{1} : mask[i];
    }
    if (Team::member() > 0) return last;
    *labels.row<float>(kReward, row) = reward;
    *labels.row<float>(kDiscount, row) = discount;
    for (int i = 0; i < noise; ++i)
      extras[continuous + i] = labels.row<float>(kNoise, row)[i] = random.Normal();
    return last;
  }

  template <typename Team>
  HOGPEN_TEAMWORK void Observe(int lane, int64_t number, std::byte* to,
                               const std::byte* goal = nullptr) const {
    for (int i = 0; i < replay.stack; ++i) {
      Team::Copy(to + (i * replay.frame_bytes),
                 replay.Entry(lane, number - replay.stack + 1 + i) + replay.frame_at(),
                 replay.frame_bytes);
    }
    if (goal != nullptr) {
      Team::Sync();
      Team::Copy(to + goals.desired, goal, goals.bytes);
    }
    if (features > 0) Team::Sync();
    for (const FloatRun* run = runs; features > 0 && run < runs + run_count; ++run) {
      auto* const values = reinterpret_cast<float*>(to + run->offset);
      const float* const means = normalizer + run->feature;
      for (int i = Team::member(); i < run->size; i += Team::size())
        values[i] = Standardized(values[i], means[i], means[features + i], clips);
    }
  }

  // `row` has a sequence's first step, whose next observation is in the entry `last`. Gives the
  // lead-in the observations before that one, and the sequence's first row the stored states.
  template <typename Team>
  HOGPEN_TEAMWORK void Start(int lane, int64_t number, int64_t last, int64_t row,
                             int lead_in) const {
    for (int i = 0; i < lead_in; ++i) {
      last -= replay.Head(lane, last).back;
      Observe<Team>(lane, last, Row(--row) + next_at);
      // An episode of fewer than `n_step` steps repeats its first observation, each time afresh.
      if (Team::member() == 0 && replay.Head(lane, last).back == 0) Flag(row) = 0;
    }
    const int64_t began = number - replay.Head(lane, number).back;
    for (const StateCopy* copy = states; copy < states + state_count; ++copy) {
      Team::Copy(Row(row) + flag_at + (sizeof(float) * (1 + copy->to)),
                 replay.Entry(lane, copy->next ? last : began) + replay.state_at() +
                     (sizeof(float) * copy->from),
                 int64_t{sizeof(float)} * copy->size);
    }
  }

  ReplayView replay;
  PriorityTree tree;
  Random stream{0};

  // As in BatchPlan and in Program.
  int sequences = 1;
  int sequence = 1;
  int burn_in = 0;
  int n_step = 1;
  double priority = 0;
  double importance = 0;
  GoalPlaces goals;
  int continuous = 0;
  int noise = 0;
  const StateCopy* states = nullptr;
  int state_count = 0;

  // The means and then the factors of so many features.
  const float* normalizer = nullptr;
  int features = 0;
  bool clips = false;
  const FloatRun* runs = nullptr;
  int run_count = 0;

  // What it fills: the rows of Architecture::training(), their labels, and their list for a
  // trainer.
  std::byte* rows = nullptr;
  int64_t row_bytes = 0;
  int64_t next_at = 0;
  int64_t flag_at = 0;
  TableView labels;
  int32_t* listed = nullptr;
  int64_t* leaves = nullptr;  // For each row.
  double* drawn = nullptr;  // For each sequence: its priority, and the updates since it was taken.
  int32_t* ages = nullptr;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_REPLAY_DRAW_VIEW_H_
