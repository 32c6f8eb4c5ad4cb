// Networks that value an action, shaped after a policy's.
#ifndef HOGPEN_ALGORITHMS_CRITIC_H_
#define HOGPEN_ALGORITHMS_CRITIC_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "algorithms/estimate.h"
#include "algorithms/step_graph.h"
#include "models/graph/architecture.h"
#include "models/graph/graph.h"
#include "objectives/term.h"

namespace hogpen {

// A copy of the policy up to its head. The action joins the input of the first linear layer that
// all of the observation passes through. Where there is none, as in a module that only LibTorch can
// look into, it joins the features, and two hidden layers follow.
//
// The parts of the observation that only a critic sees join with the action.
//
// A recurrent policy's layers up to its last cell are shared and not copied, as the replay has no
// state but the policy's. The action joins after them.
//
// Its own layers always have their dropout on, as in DroQ (Hiraoka et al., 2022).
class Critic {
 public:
  // Adds its parameters to `policy`, under names that start with `prefix`.
  Critic(Graph& policy, int64_t action_size, int bins, const std::string& prefix);

  // `observation` and `action` are nodes of the step's graph.
  Estimate Value(StepGraph& step, int observation, int action, StepGraph::Source source) const;

  // The policy's parameters before this one are shared, if they are in the order of their nodes.
  int shared_tensors() const { return shared_tensors_; }

 private:
  InputSpec input_;
  int shared_tensors_ = 0;
  int features_ = 0;                     // The last of the policy's nodes that it has.
  int shared_ = 0;                       // The last that it shares with the policy.
  int joined_ = -1;                      // The one that gets the action too, if any does.
  std::vector<int> tensors_;             // Its own for each of the policy's.
  std::vector<std::array<int, 2>> top_;  // The weight and bias of each layer after the copy.
};

// Two, whose lower value is seldom too high (Fujimoto et al., 2018).
class TwinCritics {
 public:
  // Of the action that was taken.
  struct Fit {
    Term loss;
    Term value;  // These two are means over both.
    Term error;
  };

  TwinCritics(Graph& policy, int64_t action_size, int bins);

  Estimate First(StepGraph& step, int observation, int action, StepGraph::Source source) const {
    return first_.Value(step, observation, action, source);
  }
  std::array<Estimate, 2> Both(StepGraph& step, int observation, int action,
                               StepGraph::Source source) const;
  Fit FitTo(StepGraph& step, const Estimate::Target& target) const;

  // The policy steps at one update in `delay`, and the targets move then. The layers that a
  // recurrent policy shares with the critics are not delayed, as they would miss their gradients.
  std::vector<ParameterGroup> Groups(int delay) const;

 private:
  int first_tensor_;
  Critic first_;
  Critic second_;
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_CRITIC_H_
