#include "engines/weight_update.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace hogpen {
namespace {

// For each parameter, whether it is in a layer from which the outputs follow with no other matrix
// between. A module's own heads are known only by that.
std::vector<bool> HeadTensors(const Architecture& model) {
  const Graph& graph = model.graph();
  std::vector<bool> in_head(graph.parameters().size());
  std::vector<bool> feeds_outputs(graph.nodes().size());
  feeds_outputs.back() = true;
  for (int index = graph.last(); index > 0; --index) {
    if (!feeds_outputs[index]) continue;
    const Node& node = graph.nodes()[index];
    const bool layer = node.operation == Operation::kLinear || node.operation == Operation::kConv;
    const bool opaque = node.operation == Operation::kAten || node.operation == Operation::kScript;
    bool has_matrix = false;
    for (const int tensor : node.tensors) {
      const TensorSlot& slot = graph.parameters()[tensor].slot;
      if (slot.constant || slot.shape.size() < 2) continue;
      has_matrix = true;
      // Within an opaque module, only its number of rows gives a head away.
      const bool fits = slot.shape[0] == ElementCount(node.shape) ||
                        std::ranges::count(model.heads(), slot.shape[0], &Head::outputs) > 0;
      if (layer || (opaque && fits)) in_head[tensor] = true;
    }
    if (has_matrix) continue;
    for (const int input : node.inputs) feeds_outputs[input] = true;
  }
  return in_head;
}

// As Muon's authors advise, it leaves heads and embeddings to AdamW.
bool IsHiddenMatrix(const Graph& graph, const std::vector<bool>& in_head, int index) {
  const TensorSlot& slot = graph.parameters()[index].slot;
  const auto looks_up = [&](const Node& node) {
    return node.operation == Operation::kEmbedding && node.tensors[0] == index;
  };
  return !slot.constant && !in_head[index] && slot.shape.size() > 1 && slot.shape[0] > 1 &&
         slot.size > slot.shape[0] && std::ranges::none_of(graph.nodes(), looks_up);
}

// The critics of a replay are only in the graph that is trained.
bool IsLayerMatrix(const Architecture& model, int index) {
  return !model.graph().parameters()[index].slot.constant &&
         std::ranges::any_of(model.training().graph().nodes(), [&](const Node& node) {
           return (node.operation == Operation::kLinear || node.operation == Operation::kConv) &&
                  node.tensors[0] == index;
         });
}

}  // namespace

std::vector<WeightRange> RangesOf(const Architecture& model, const OptimizerSettings& settings) {
  const std::vector<Parameter>& parameters = model.graph().parameters();
  const std::vector<ParameterGroup>& groups = model.groups();
  const std::vector<bool> in_head = HeadTensors(model);
  std::vector<WeightRange> ranges;
  for (int index = 0, group = 0; index < std::ssize(parameters); ++index) {
    while (group + 1 < std::ssize(groups) && groups[group + 1].first <= index) ++group;
    const TensorSlot& slot = parameters[index].slot;
    const bool matrix =
        settings.kind == OptimizerKind::kMuon && IsHiddenMatrix(model.graph(), in_head, index);
    const bool unit = settings.unit_norm && IsLayerMatrix(model, index);
    const WeightRange own{slot.offset,
                          slot.size,
                          group,
                          settings.weight_decay > 0 && groups[group].decays && !slot.constant,
                          matrix ? slot.shape[0] : 0,
                          unit ? slot.size / slot.shape[0] : 0};
    const auto alone = [](const WeightRange& range) {
      return range.matrix_rows + range.unit_columns > 0;
    };
    if (ranges.empty() || alone(own) || alone(ranges.back()) || ranges.back().group != group ||
        ranges.back().decays != own.decays) {
      ranges.push_back(own);
    } else {
      ranges.back().size = own.offset + own.size - ranges.back().offset;
    }
  }
  return ranges;
}

WeightUpdate PlanUpdate(const Architecture& model, const OptimizerSettings& settings,
                        int64_t number, UpdateRates rates) {
  WeightUpdate update{.target_rate = rates.target_rate};
  for (size_t i = 0; const ParameterGroup& group : model.groups()) {
    if (number % group.every == 0) {
      update.groups.at(i) = PlanStep(settings, number / group.every, rates.learning_rate);
    } else {
      update.resting |= 1U << i;
    }
    ++i;
  }
  return update;
}

}  // namespace hogpen
