// The sizes and rules of an iteration, wherever its batch is kept.
#ifndef HOGPEN_ENGINES_BATCH_PLAN_H_
#define HOGPEN_ENGINES_BATCH_PLAN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/relabel.h"
#include "engines/program.h"
#include "engines/rollout_view.h"
#include "objectives/returns.h"
#include "objectives/scaling.h"
#include "objectives/schedule.h"

namespace hogpen {

struct BatchPlan {
  struct Draws {
    int sequences = 1;  // In each update.
    int burn_in = 0;    // Of a sequence's steps, the first so many are not trained on.
    int n_step = 1;
    double priority = 0;  // The powers of an error, and of an importance weight.
    double importance = 0;
    GoalPlaces goals;
  };

  // The rows of the largest minibatch, for a trainer that has so many slots.
  int TrainedRows(int slots) const {
    if (replay) return replay->sequences * sequence;
    const int64_t sequences = int64_t{slots} * steps / sequence;
    return static_cast<int>((sequences + minibatches - 1) / minibatches * sequence);
  }

  // Of each step, as a replay stores them.
  int64_t hindsight_bytes() const { return replay ? replay->goals.hindsight_bytes() : 0; }
  // From ObservationEncoder::Counted. With hindsight any achieved goal may become a desired one, so
  // both are standardised by the achieved ones.
  std::vector<int32_t> Counted(std::vector<int32_t> places) const;

  int steps = 1;     // Of each environment. 1 with a replay.
  int sequence = 1;  // Steps that stay together in a minibatch.
  int minibatches = 1;
  int epochs = 1;
  float max_norm = 0;
  ReturnRule returns;  // Before the rewards' normaliser.
  double gamma = 1;    // These two are for that normaliser.
  RewardSample reward_sample = RewardSample::kReturns;
  bool standardizes_advantages = false;
  KlRule kl;
  bool sits_out = false;  // As in EnvironmentKind.
  bool opponent = false;  // Whether some slots act with Weights::kOpponent.
  // Whether a rollout on the host keeps each step's next observation, score, and these numbers of
  // its info.
  bool keeps_outcomes = false;
  std::vector<std::string> info;
  std::optional<Draws> replay;
};

// `table` has RolloutColumnsOf and RolloutColumns::TableRows, and `rows` its ObservationRows.
RolloutView ViewOfRollout(const BatchPlan& plan, const InputSpec& input, const Table& table,
                          std::byte* rows);

// As RolloutColumns and ReplayColumns number them.
Columns RolloutColumnsOf(const Program& program);
Columns ReplayColumnsOf(const Program& program);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_BATCH_PLAN_H_
