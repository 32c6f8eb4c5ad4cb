// What an update does to each part of the flat buffer of weights.
#ifndef HOGPEN_ENGINES_WEIGHT_UPDATE_H_
#define HOGPEN_ENGINES_WEIGHT_UPDATE_H_

#include <array>
#include <cstdint>
#include <vector>

#include "models/graph/architecture.h"
#include "objectives/optimizer_rule.h"

namespace hogpen {

// Weights that an update treats alike.
struct WeightRange {
  int64_t offset = 0;
  int64_t size = 0;
  int group = 0;  // Among the architecture's.
  bool decays = false;
  int64_t matrix_rows = 0;  // Above 0, it is one matrix that Muon orthogonalises.
  // Above 0, it is one matrix whose rows have so many weights, and return to a length of 1.
  int64_t unit_columns = 0;
};

// As few as there can be, in order. They leave out only gaps.
std::vector<WeightRange> RangesOf(const Architecture& model, const OptimizerSettings& settings);

// What changes from one update to the next.
struct UpdateRates {
  float learning_rate = 0;
  // The share of the way to the new online weights that the target ones then move.
  float target_rate = 0;
};

struct WeightUpdate {
  std::array<OptimizerStep, ParameterGroup::kMost> groups{};
  float target_rate = 0;
  uint32_t resting = 0;  // A bit for each group that takes no step.
};

// `number` is from SharedModel::BeginUpdate.
WeightUpdate PlanUpdate(const Architecture& model, const OptimizerSettings& settings,
                        int64_t number, UpdateRates rates);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_WEIGHT_UPDATE_H_
