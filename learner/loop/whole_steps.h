// The rows of a graph that takes a rollout's whole steps, for a user's loss or reward.
#ifndef HOGPEN_LEARNER_LOOP_WHOLE_STEPS_H_
#define HOGPEN_LEARNER_LOOP_WHOLE_STEPS_H_

#include <memory>
#include <optional>
#include <vector>

#include "engines/cpu/formula_runner.h"
#include "learner/loop/rollout.h"

namespace hogpen {

class WholeSteps {
 public:
  // For a rollout of so many slots. `plan` outlives it.
  WholeSteps(const ActorContext& context, const WholeRows& plan, InputBufferSpec use, int slots);

  // Each row is that of the rollout's table with the same number.
  InputBuffer& Fill(const Rollout& rollout);
  InputBuffer& rows() const { return *rows_; }

 private:
  const WholeRows& plan_;
  const InputSpec& one_;
  const InputSpec& whole_;
  std::vector<int> info_places_;  // Among the batch's.
  std::unique_ptr<InputBuffer> rows_;
  cpu::FormulaRunner formula_;
  std::vector<float> computed_;
};

// Replaces a rollout's rewards with those of Program::reward.
class Rewarder {
 public:
  Rewarder(const ActorContext& context, int slots);

  Routine Apply(const Rollout& rollout);

 private:
  const Program& program_;
  WholeSteps steps_;
  std::unique_ptr<Predictor> predictor_;
  cpu::FormulaRunner formula_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_WHOLE_STEPS_H_
