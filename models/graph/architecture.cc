#include "models/graph/architecture.h"

#include <algorithm>
#include <utility>

namespace hogpen {

Architecture::Architecture(InputSpec input, std::span<const LayerSpec> body,
                           std::vector<Head> heads, bool value_network,
                           const EncoderLayers& encoders)
    : graph_(std::move(input)), heads_(std::move(heads)), value_network_(value_network) {
  std::vector<int> results;
  for (const bool second : {false, true}) {
    std::vector<Head> own = heads_;
    std::erase_if(own, [&](const Head& head) {
      return head.role == HeadRole::kFree ||
             second != (value_network && head.role == HeadRole::kValue);
    });
    if (own.empty()) continue;
    const std::string prefix = second ? "value." : "";
    const int features =
        AppendLayers(graph_, AppendEncoders(graph_, encoders, prefix, /*critic=*/second), body,
                     {.prefix = prefix});
    // The flatten before the head has an index too.
    const size_t index = body.size() + (graph_.shape(features).size() == 1 ? 0 : 1);
    for (Head& head : own) {
      if (head.name.empty()) head.name = std::to_string(index);
    }
    results.push_back(AppendHeads(graph_, features, own));
  }
  Finish(std::move(results));
}

Architecture::Architecture(Graph graph, std::vector<Head> heads, bool value_network)
    : graph_(std::move(graph)), heads_(std::move(heads)), value_network_(value_network) {
  Finish({graph_.last()});
}

void Architecture::Finish(std::vector<int> results) {
  for (const Head& head : heads_) head_outputs_ += head.outputs;
  int64_t computed = 0;
  for (const int result : results) computed += ElementCount(graph_.shape(result));
  if (computed < head_outputs_ && heads_.back().role == HeadRole::kFree) {
    results.push_back(AppendFreeHead(graph_, heads_.back()));
  }
  const int joined = graph_.Join(results);
  RequireFit(graph_.shape(joined) == Shape{head_outputs_});
}

const Node* Architecture::foreign() const {
  for (const Architecture* const each : {this, &training(), &rewarding()}) {
    for (const Operation operation : {Operation::kScript, Operation::kAten}) {
      if (const Node* const node = each->graph_.Find(operation)) return node;
    }
  }
  return nullptr;
}

std::vector<NamedTensor> Architecture::Tensors() const {
  std::vector<NamedTensor> tensors;
  for (const Parameter& parameter : graph_.parameters()) {
    for (NamedTensor& tensor : parameter.Named()) tensors.push_back(std::move(tensor));
  }
  return tensors;
}

int64_t Architecture::ParameterCount() const {
  int64_t count = 0;
  for (const Parameter& parameter : graph_.parameters()) {
    if (!parameter.slot.constant) count += parameter.slot.size;
  }
  return count;
}

int64_t Architecture::ActivationCount() const {
  auto count = static_cast<int64_t>(foreign() != nullptr ? foreign()->Real("activations") : 0);
  // A cell keeps its gates, which are about four times its state.
  for (const Node& node : graph_.nodes()) count += ElementCount(node.shape) + (4 * node.state);
  return count;
}

}  // namespace hogpen
