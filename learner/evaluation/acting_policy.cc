#include "learner/evaluation/acting_policy.h"

#include "algorithms/policy.h"

namespace hogpen {

Formula ActionFormula(const Distribution& shape, bool samples) {
  const Policy policy(shape);
  return Formula(policy.Take(samples && shape.stochastic ? policy.Sample() : policy.Mode()));
}

ActingPolicy::ActingPolicy(const ModelInterface& interface, const InputNormalizer& normalizer,
                           Engine* engine, Weights weights, int slots, bool samples)
    : interface_(interface),
      normalizer_(normalizer),
      actions_(interface.actions.distribution().ActionColumns(), slots),
      formula_(ActionFormula(interface.actions.distribution(), samples), slots) {
  if (engine == nullptr) return;
  outputs_ = engine->model().architecture().outputs();
  observations_ = engine->MakeInputBuffer({.rows = slots});
  predictor_ = engine->MakePredictor({.max_rows = slots, .weights = weights});
}

void ActingPolicy::Act(const StepTables& tables, int slots, std::span<const int32_t> listed,
                       RecurrentState& state, std::span<Random> streams) {
  if (listed.empty()) return;
  if (predictor_) {
    for (const int32_t slot : listed) {
      state.Fill(observations_->bytes(slot), slot, [&](std::span<std::byte> encoded) {
        interface_.observations.Encode(tables.observations, slot, encoded);
        normalizer_.Apply(encoded);
      });
    }
    predictor_->Submit(Rows{observations_.get(), 0, slots});
    predictor_->Finish();
    for (int row = 0; const int32_t slot : listed) {
      state.Advance(slot, &predictor_->outputs()[int64_t{slot} * outputs_]);
      formula_.DrawNoise(row++, streams[slot]);
    }
    formula_.Bind(kOutputBuffer, predictor_->outputs().data(), outputs_, listed.data());
    formula_.Bind(actions_, listed.data());
    formula_.Bind("mask", StepTables::Mask(tables.observations, 0), listed.data());
    formula_.Run(std::ssize(listed));
  }
  for (const int32_t slot : listed) {
    auto* const choices = actions_.row<int32_t>(0, slot);
    auto* const sample = actions_.row<float>(1, slot);
    if (!predictor_) {
      interface_.actions.distribution().DrawAny(StepTables::Mask(tables.observations, slot),
                                                streams[slot], choices, sample);
    }
    interface_.actions.Decode(choices, sample, tables.actions, slot);
  }
}

}  // namespace hogpen
