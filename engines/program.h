// An algorithm as a value. One loop runs it on any engine, in any layout and on any device.
//
// Its formulas run over the columns of RolloutColumns or ReplayColumns, and over any others that
// `act` writes.
#ifndef HOGPEN_ENGINES_PROGRAM_H_
#define HOGPEN_ENGINES_PROGRAM_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "engines/replay/state_copy.h"
#include "models/graph/architecture.h"
#include "objectives/distribution.h"
#include "objectives/formula.h"
#include "objectives/schedule.h"

namespace hogpen {

struct Program {
  // With the parameter groups, and for a replay the graph that is trained on a step.
  Architecture model;
  Distribution policy;

  // From the model's outputs for a state, its mask and noise, to the action.
  Formula act;
  Formula loss;
  // At a step of the run. The loop fills in kLargestReturn.
  std::function<Coefficients(int64_t step)> coefficients = [](int64_t) { return Coefficients{}; };
  // Those that have a name are logged.
  std::array<const char*, Coefficients().size()> coefficient_names{};

  // These three are for a program that learns from rollouts. The first writes "value", from which
  // the loop takes lambda-returns as "target", and "advantage".
  Formula value;
  // If the weights have changed since a rollout began, this runs over it first, with the outputs as
  // they are now. It writes "value" and "weight", with which the returns are those of V-trace.
  std::optional<Formula> reassess;
  std::optional<KlRule> kl;  // If its loss measures that.

  // These two are for one that learns from replay: the normal draws that a step's row has, and
  // where its recurrent states come from.
  int noise = 0;
  std::vector<StateCopy> states;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_PROGRAM_H_
