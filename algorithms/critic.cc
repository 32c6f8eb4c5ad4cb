#include "algorithms/critic.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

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

Critic::Critic(Graph& policy, int64_t action_size, int bins, const std::string& prefix)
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
      own.kept = false;
      own.role = Parameter::kAdded;
      if (index == joined_ && tensor == node.tensors[0])
        own.bound = BoundFor(own.slot.shape[1] += action_size);
      if (own.bound == 0) own.copy_of = tensor;
      tensors_[tensor] = policy.Place(std::move(own));
    }
  }

  int64_t inputs = ElementCount(policy.shape(features_)) + (joined_ < 0 ? action_size : 0);
  const Shape widths = joined_ < 0 ? Shape{kHiddenWidth, kHiddenWidth, bins} : Shape{bins};
  for (const int64_t outputs : widths) {
    const bool hidden = top_.size() + 1 < widths.size();
    const std::string layer =
        !hidden && bins > 1 ? kBinsLayer : "top." + std::to_string(top_.size());
    const auto place = [&](const char* name, Shape shape, float gain) {
      return policy.Place({.slot = {.shape = std::move(shape)},
                           .parts = {{prefix + layer + name, 0, gain}},
                           .role = Parameter::kAdded,
                           .bound = BoundFor(inputs)});
    };
    top_.push_back({place(".weight", {outputs, inputs}, hidden ? std::numbers::sqrt2_v<float> : 1),
                    place(".bias", {outputs}, 0)});
    inputs = outputs;
  }
}

Estimate Critic::Value(StepGraph& step, int observation, int action,
                       StepGraph::Source source) const {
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
  return Estimate(step.Read(node));
}

TwinCritics::TwinCritics(Graph& policy, int64_t action_size, int bins)
    : first_tensor_(static_cast<int>(policy.parameters().size())),
      first_(policy, action_size, bins, "critic1."),
      second_(policy, action_size, bins, "critic2.") {}

std::array<Estimate, 2> TwinCritics::Both(StepGraph& step, int observation, int action,
                                          StepGraph::Source source) const {
  return {First(step, observation, action, source),
          second_.Value(step, observation, action, source)};
}

TwinCritics::Fit TwinCritics::FitTo(StepGraph& step, const Estimate::Target& target) const {
  const auto [first, second] = Both(step, step.observation(), step.Action(), StepGraph::kTrained);
  return {.loss = first.Loss(target) + second.Loss(target),
          .value = 0.5 * (first.value() + second.value()),
          .error = 0.5 * (Abs(first.value() - target.value) + Abs(second.value() - target.value))};
}

std::vector<ParameterGroup> TwinCritics::Groups(int delay) const {
  return {{"shared", 0}, {"policy", first_.shared_tensors(), delay}, {"critics", first_tensor_}};
}

}  // namespace hogpen
