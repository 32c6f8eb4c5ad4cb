// Feeds a rollout or a replay on the host. It acts through predictors, so on any engine.
#ifndef HOGPEN_LEARNER_LOOP_HOST_FEEDER_H_
#define HOGPEN_LEARNER_LOOP_HOST_FEEDER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "actors/tasks/task.h"
#include "engines/cpu/formula_runner.h"
#include "engines/feeder.h"
#include "learner/loop/rollout.h"
#include "learner/loop/running_normalizers.h"

namespace hogpen {

class HostFeeder : public Feeder {
 public:
  // Both outlive it.
  HostFeeder(const ActorContext& context, RunningNormalizers& normalizers);

  // For the steps from now on. It outlives those, and the first of the next rollout.
  void Fill(const Rollout& rollout) { rollout_ = &rollout; }

  const Table& table() const override { return table_; }
  std::span<std::byte> observations() override { return observations_; }
  std::span<std::byte> last_observations() override { return last_observations_; }
  Routine Step(StepNumber number) override;

 private:
  // Slots that go through the model together.
  struct Selection {
    void Add(int slot, int64_t input, int64_t row) {
      slots.push_back(slot);
      inputs.push_back(static_cast<int32_t>(input));
      rows.push_back(static_cast<int32_t>(row));
    }
    void Clear() {
      for (std::vector<int32_t>* const list : {&slots, &inputs, &rows}) list->clear();
    }

    std::vector<int32_t> slots;
    std::vector<int32_t> inputs;  // Among the rollout's observations.
    std::vector<int32_t> rows;    // Of its table, for the results.
  };

  // Records the outcomes, and sorts the slots into the selections.
  void Receive(const StepNumber& number);
  void KeepOutcome(int env, int64_t row);
  // Normalises the observations, and gives them to the rollout.
  void TakeObservations(const StepNumber& number);
  Pending& Predict(Predictor& predictor, const Selection& selection) const;
  // These two follow that.
  void Value(const Predictor& predictor, const Selection& selection, RolloutColumns::Field to,
             Field masks);
  void Act(const Predictor& predictor, const Selection& selection, const StepNumber& number);

  ActorContext context_;
  const LoopPlan& plan_;
  RunningNormalizers& normalizers_;
  EnvironmentShare share_;
  int64_t observation_bytes_;
  int outputs_;
  Table table_;
  std::span<const SlotStep> slots_;
  std::vector<std::byte> observations_;
  std::vector<std::byte> last_observations_;
  std::vector<Random> streams_;  // For each slot.
  cpu::FormulaRunner act_;
  cpu::FormulaRunner value_;
  const Rollout* rollout_ = nullptr;
  const Rollout* before_ = nullptr;  // The one that the last step went to.

  Selection own_;        // They act with the online weights.
  Selection opposing_;   // They act with the opponent's.
  Selection continued_;  // These two have an outcome whose next state is to be valued.
  Selection truncated_;

  std::unique_ptr<InputBuffer> scattered_;  // For rows that do not lie together.
  std::unique_ptr<Predictor> online_;
  std::unique_ptr<Predictor> target_;  // These two are null unless the plan has them.
  std::unique_ptr<Predictor> opponent_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_HOST_FEEDER_H_
