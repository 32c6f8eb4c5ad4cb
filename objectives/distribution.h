// The shape of a policy over any action space: independent categorical choices, and a diagonal
// Gaussian. algorithms/policy.h has its formulas.
//
// A row of the model's outputs has the logits of each choice, the Gaussian's means, the state's
// value, and the Gaussian's log standard deviations. If it is squashed there is no value, and a
// draw goes through tanh.
#ifndef HOGPEN_OBJECTIVES_DISTRIBUTION_H_
#define HOGPEN_OBJECTIVES_DISTRIBUTION_H_

#include <cstdint>
#include <span>
#include <vector>

#include "common/chance.h"
#include "common/spaces/table.h"
#include "objectives/formula_node.h"

namespace hogpen {

struct Distribution {
  // Choices of one size, which a formula treats together.
  struct Run {
    Places logits;
    Places choices;
  };

  // More would take too long to compile for a GPU.
  static constexpr int kMaxRuns = 64;

  // Gives it choices of these sizes. False if their pattern needs too many runs.
  bool SetChoices(std::span<const int64_t> sizes);

  // Any legal action, with no preference: for trying an environment out, or as an opponent.
  void DrawAny(const uint8_t* mask, Chance& chance, int32_t* chosen, float* sample) const;

  // An action as the policy drew it: before any start is added, and before scaling and clipping.
  Column ChoiceColumn() const { return {"choices", ColumnType::kInt32, choices}; }
  Column SampleColumn() const { return {"sample", ColumnType::kFloat32, continuous}; }
  Column MaskColumn(const char* name = "mask") const {
    return {name, ColumnType::kUint8, masked ? logits : 0};
  }
  Columns ActionColumns() const { return {ChoiceColumn(), SampleColumn(), MaskColumn()}; }

  int32_t choices = 0;
  int32_t logits = 0;
  int32_t continuous = 0;
  bool masked = false;
  bool squashed = false;
  // Whether the outputs are a policy to draw from. Otherwise only its mode has a meaning.
  bool stochastic = true;
  std::vector<Run> runs;
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_DISTRIBUTION_H_
