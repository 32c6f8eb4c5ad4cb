// A network that values an action, shaped after a policy's.
//
// It is a copy of the policy up to its head. The action joins the input of the first linear layer
// that all of the observation passes through. Where there is none, as in a module that only
// LibTorch can look into, it joins the features, and two hidden layers follow.
#ifndef HOGPEN_MODELS_CRITIC_H_
#define HOGPEN_MODELS_CRITIC_H_

#include <array>
#include <string>
#include <vector>

#include "models/step_graph.h"

namespace hogpen {

class Critic {
 public:
  // Adds its parameters to `policy`, under names that start with `prefix`.
  Critic(Graph& policy, int64_t action_size, const std::string& prefix);

  // Returns the node of the value. `policy` is the one above.
  int Apply(const Graph& policy, StepGraph& step, int observation, int action,
            StepGraph::Source source) const;

 private:
  int features_ = 0;                     // The last of the policy's nodes that it copies.
  int joined_ = -1;                      // The one that gets the action too, if any does.
  std::vector<int> tensors_;             // Its own for each of the policy's.
  std::vector<std::array<int, 2>> top_;  // The weight and bias of each layer after the copy.
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_CRITIC_H_
