#include "algorithms/critic.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "algorithms/formulas.h"
#include "models/graph/privileged.h"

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
    : input_(policy.input()), tensors_(policy.parameters().size(), -1) {
  action_size += input_.privileged();
  const std::vector<Node>& nodes = policy.nodes();
  const std::vector<bool> passages = Passages(policy);
  int head = policy.last();
  while (head > 0 && nodes[head].operation != Operation::kLinear) --head;
  // An opaque module's own head would leave too few features, so a vector is better as it is.
  features_ = head > 0 ? head - 1 : (policy.input().IsVector() ? 0 : policy.last());
  while (!passages[features_]) --features_;
  shared_ = policy.last();
  while (shared_ > 0 && nodes[shared_].state == 0) --shared_;
  while (!passages[shared_]) ++shared_;
  features_ = std::max(features_, shared_);

  for (int index = 1; index <= features_; ++index) {
    const Node& node = nodes[index];
    if (joined_ < 0 && index > shared_ && passages[index] && CanWiden(policy, node))
      joined_ = index;
    for (const int tensor : node.tensors) {
      Parameter own = policy.parameters()[tensor];
      if (index <= shared_) shared_tensors_ = std::max(shared_tensors_, tensor + 1);
      if (own.slot.constant || index <= shared_) tensors_[tensor] = tensor;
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

Term Critic::Value(StepGraph& step, int observation, int action, StepGraph::Source source) const {
  Graph& graph = step.graph();
  const TensorMap place = step.Tensors(source);
  if (input_.privileged() > 0)
    action = graph.Join({action, PrivilegedValues(graph, observation, input_)});
  int node = graph.Flatten(step.Copy(
      observation, features_, [&](int tensor) { return place(tensors_[tensor]); },
      {joined_, action}, shared_));
  if (joined_ < 0) node = graph.Join({node, action});
  for (size_t i = 0; i < top_.size(); ++i) {
    if (i > 0) node = graph.Map(Operation::kRelu, node);
    node = graph.Add({.operation = Operation::kLinear,
                      .inputs = {node},
                      .tensors = {place(top_[i][0]), place(top_[i][1])}});
  }
  return step.Read(node);
}

Term TwinCritics::Lower(StepGraph& step, int observation, int action,
                        StepGraph::Source source) const {
  const Term first = First(step, observation, action, source);
  return Min(second_.Value(step, observation, action, source), first);
}

TwinCritics::Fit TwinCritics::FitTo(StepGraph& step, const Term& target) const {
  const int action = step.Action();
  const Term first = First(step, step.observation(), action, StepGraph::kTrained);
  const Term second = second_.Value(step, step.observation(), action, StepGraph::kTrained);
  return {.loss = WeightedSquare(first - target) + WeightedSquare(second - target),
          .value = 0.5 * (first + second),
          .error = 0.5 * (Abs(first - target) + Abs(second - target))};
}

}  // namespace hogpen
