// An algorithm as data: a model and formulas. The one training loop runs it on any engine, in any
// layout and on any device.
//
// Its formulas run over the columns of RolloutColumns or ReplayColumns, and over any others that
// `act` writes.
#ifndef HOGPEN_ENGINES_PROGRAM_H_
#define HOGPEN_ENGINES_PROGRAM_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engines/replay/state_copy.h"
#include "models/graph/architecture.h"
#include "objectives/distribution.h"
#include "objectives/formula.h"
#include "objectives/schedule.h"

namespace hogpen {

// A setting's value after so many environment steps.
using Dial = std::function<double(int64_t step)>;

// For a graph that takes a rollout's whole steps: the floats of a row after its two observations.
struct WholeRows {
  static constexpr const char* kComputed = "computed";

  int64_t extras() const { return std::ssize(info) + computed; }

  std::vector<std::string> info;  // These numbers of the step's,
  int64_t computed = 0;           // and then so many that `formula` writes to the column kComputed.
  Formula formula;
};

struct Program {
  // A coefficient that follows the dial.
  Term Follow(Dial dial) {
    dials.push_back(std::move(dial));
    return Term::Coefficient(kFirstDial + static_cast<int>(dials.size()) - 1);
  }
  // The formulas' values that change during a run, such as epsilon, after `step` environment steps.
  // The loop sets the coefficient kLargestReturn itself.
  Coefficients coefficients(int64_t step) const {
    Coefficients values = own_coefficients(step);
    for (size_t i = 0; i < dials.size(); ++i)
      values.at(kFirstDial + i) = static_cast<float>(dials[i](step));
    return values;
  }

  // With the parameter groups, and for a replay the graph that is trained on a step.
  Architecture model;
  Distribution policy;

  // From the model's outputs for a state, its mask and noise, to the action.
  Formula act;
  Formula loss;
  std::function<Coefficients(int64_t step)> own_coefficients = [](int64_t) {
    return Coefficients{};
  };
  std::vector<Dial> dials;
  // A coefficient that has a name is logged under it.
  std::array<const char*, Coefficients().size()> coefficient_names{};

  // The next three members are for learning from rollouts. This formula writes the column "value".
  // From that the loop computes the columns "target" (lambda-returns) and "advantage".
  Formula value;
  // Runs over a rollout before training, with the present weights, if those have changed since the
  // rollout began. It writes "value" and the importance weight "weight", from which the loop
  // computes V-trace returns.
  std::optional<Formula> reassess;
  std::optional<KlRule> kl;  // If a statistic of the loss estimates the KL divergence.
  // For a user's code. The first is empty if the loss takes the rollout's own rows. With the
  // second, `reward` replaces the column "reward", from the outputs of Architecture::rewarding.
  std::optional<WholeRows> loss_rows;
  std::optional<WholeRows> reward_rows;
  Formula reward;

  // For learning from a replay: the number of standard normal draws in each row of a minibatch, and
  // which part of the stored recurrent state each cell of the training graph starts from.
  int noise = 0;
  std::vector<StateCopy> states;
  bool binned = false;  // Whether its values must lie within kBinnedRange.
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_PROGRAM_H_
