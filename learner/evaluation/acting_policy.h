// Chooses the actions of some of a vector's slots, with weights that are not being trained.
#ifndef HOGPEN_LEARNER_EVALUATION_ACTING_POLICY_H_
#define HOGPEN_LEARNER_EVALUATION_ACTING_POLICY_H_

#include <cstdint>
#include <memory>
#include <span>

#include "engines/cpu/formula_runner.h"
#include "engines/engine.h"
#include "envs/vector_environment.h"
#include "models/interface/input_normalizer.h"
#include "models/interface/model_interface.h"
#include "models/interface/recurrent_state.h"

namespace hogpen {

// From a model's outputs to the most likely action, or to a sample if the policy is stochastic.
Formula ActionFormula(const Distribution& shape, bool samples);

// One thread uses it at a time.
class ActingPolicy {
 public:
  // Without an engine it takes any legal action. `interface`, `normalizer` and `engine` outlive it.
  ActingPolicy(const ModelInterface& interface, const InputNormalizer& normalizer, Engine* engine,
               Weights weights, int slots, bool samples);

  // Fills the rows of the tables' actions that are `listed`, which lie within the first `slots`.
  // `state` and `streams` have every slot's.
  void Act(const StepTables& tables, int slots, std::span<const int32_t> listed,
           RecurrentState& state, std::span<Random> streams);

 private:
  const ModelInterface& interface_;
  const InputNormalizer& normalizer_;
  int outputs_ = 0;
  std::unique_ptr<InputBuffer> observations_;
  std::unique_ptr<Predictor> predictor_;
  Table actions_;  // As the policy draws them, for each slot.
  cpu::FormulaRunner formula_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_EVALUATION_ACTING_POLICY_H_
