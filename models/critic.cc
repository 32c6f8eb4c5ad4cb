#include "models/critic.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace hogpen {
namespace {

constexpr int64_t kHiddenWidth = 256;

// For each node, whether no later one reads anything from before it.
std::vector<bool> Passages(const Graph& graph) {
  std::vector<bool> passages(graph.nodes().size());
  for (int index = graph.last(), earliest = index; index >= 0; --index) {
    passages[index] = earliest >= index;
    for (const int input : graph.nodes()[index].inputs) earliest = std::min(earliest, input);
  }
  return passages;
}

bool CanWiden(const Graph& graph, const Node& node) {
  if (node.operation != Operation::kLinear || node.shape.size() > 1 || graph.slot(node, 0).constant)
    return false;
  const auto uses_weight = [&](const Node& other) {
    return std::ranges::count(other.tensors, node.tensors[0]) > 0;
  };
  return std::ranges::count_if(graph.nodes(), uses_weight) == 1;
}

}  // namespace

Critic::Critic(Graph& policy, int64_t action_size, const std::string& prefix)
    : tensors_(policy.parameters().size(), -1) {
  const std::vector<Node>& nodes = policy.nodes();
  const std::vector<bool> passages = Passages(policy);
  int head = policy.last();
  while (head > 0 && nodes[head].operation != Operation::kLinear) --head;
  // An opaque module's own head would leave too few features, so a vector is better as it is.
  features_ = head > 0 ? head - 1 : (policy.input().IsVector() ? 0 : policy.last());
  while (!passages[features_]) --features_;

  for (int index = 1; index <= features_; ++index) {
    const Node& node = nodes[index];
    if (joined_ < 0 && passages[index] && CanWiden(policy, node)) joined_ = index;
    for (const int tensor : node.tensors) {
      Parameter own = policy.parameters()[tensor];
      if (own.slot.constant) tensors_[tensor] = tensor;
      if (tensors_[tensor] >= 0) continue;
      for (Parameter::Part& part : own.parts) part.name.insert(0, prefix);
      own.aliases.clear();
      own.role = Parameter::kAdded;
      if (index == joined_ && tensor == node.tensors[0])
        own.bound = BoundFor(own.slot.shape[1] += action_size);
      if (own.bound == 0) own.copy_of = tensor;
      tensors_[tensor] = policy.Place(std::move(own));
    }
  }

  int64_t inputs = ElementCount(policy.shape(features_)) + (joined_ < 0 ? action_size : 0);
  for (const int64_t outputs : joined_ < 0 ? Shape{kHiddenWidth, kHiddenWidth, 1} : Shape{1}) {
    const auto place = [&](const char* name, Shape shape, float gain) {
      return policy.Place(
          {.slot = {.shape = std::move(shape)},
           .parts = {{prefix + "top." + std::to_string(top_.size()) + name, 0, gain}},
           .role = Parameter::kAdded,
           .bound = BoundFor(inputs)});
    };
    top_.push_back(
        {place(".weight", {outputs, inputs}, outputs > 1 ? std::numbers::sqrt2_v<float> : 1),
         place(".bias", {outputs}, 0)});
    inputs = outputs;
  }
}

int Critic::Apply(const Graph& policy, StepGraph& step, int observation, int action,
                  StepGraph::Source source) const {
  Graph& graph = step.graph();
  const TensorMap place = step.Tensors(source);
  int node = graph.Flatten(AppendCopy(graph, observation, policy, features_,
                                      [&](int tensor) { return place(tensors_[tensor]); },
                                      {joined_, action}));
  if (joined_ < 0) node = graph.Join({node, action});
  for (size_t i = 0; i < top_.size(); ++i) {
    if (i > 0) node = graph.Add({.operation = Operation::kRelu, .inputs = {node}});
    node = graph.Add({.operation = Operation::kLinear,
                      .inputs = {node},
                      .tensors = {place(top_[i][0]), place(top_[i][1])}});
  }
  return node;
}

}  // namespace hogpen
