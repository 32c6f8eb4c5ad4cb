#include "engines/weight_update.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace hogpen {
namespace {

// As Muon's authors advise, it leaves heads and embeddings to AdamW.
bool IsHiddenMatrix(const Graph& graph, int index) {
  const Parameter& parameter = graph.parameters()[index];
  const TensorSlot& slot = parameter.slot;
  const auto looks_up = [&](const Node& node) {
    return node.operation == Operation::kEmbedding && node.tensors[0] == index;
  };
  return !slot.constant && parameter.role != Parameter::kHead && slot.shape.size() > 1 &&
         slot.shape[0] > 1 && slot.size > slot.shape[0] &&
         std::ranges::none_of(graph.nodes(), looks_up);
}

}  // namespace

std::vector<WeightRange> RangesOf(const Architecture& model, const OptimizerSettings& settings) {
  const std::vector<Parameter>& parameters = model.graph().parameters();
  const std::vector<ParameterGroup>& groups = model.groups();
  std::vector<WeightRange> ranges;
  for (int index = 0, group = 0; index < std::ssize(parameters); ++index) {
    while (group + 1 < std::ssize(groups) && groups[group + 1].first <= index) ++group;
    const TensorSlot& slot = parameters[index].slot;
    const bool matrix =
        settings.kind == OptimizerKind::kMuon && IsHiddenMatrix(model.graph(), index);
    const WeightRange own{slot.offset, slot.size, group,
                          settings.weight_decay > 0 && groups[group].decays && !slot.constant,
                          matrix ? slot.shape[0] : 0};
    if (ranges.empty() || matrix || ranges.back().matrix_rows > 0 || ranges.back().group != group ||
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
    if (number % group.every == 0)
      update.groups.at(i) = PlanStep(settings, number / group.every, rates.learning_rate);
    ++i;
  }
  return update;
}

}  // namespace hogpen
