#include "algorithms/dqn.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "algorithms/schedules.h"
#include "models/step_graph.h"

namespace hogpen {
namespace {

// Makes the head's outputs advantages: each value is the state's, plus its own less their mean.
void AppendDuel(Graph& graph) {
  const int advantages = graph.last();
  const int features = graph.nodes()[advantages].inputs[0];
  const int value =
      AppendHeads(graph, features, std::array{Head{"duel.value", 1}}, Parameter::kAdded);
  const int mean = graph.Add({.operation = Operation::kMean,
                              .inputs = {advantages},
                              .settings = {{"axis", 0.0}, {"axes", 1.0}}});
  const int less = graph.Add({.operation = Operation::kScale,
                              .inputs = {graph.Reshape(mean, {1})},
                              .settings = {{"a", -1.0}, {"b", 0.0}}});
  const int shift = graph.Add({.operation = Operation::kAdd, .inputs = {value, less}});
  const int each = graph.Add({.operation = Operation::kExpand,
                              .inputs = {shift},
                              .settings = {{"shape", graph.shape(advantages)}}});
  graph.Add({.operation = Operation::kAdd, .inputs = {advantages, each}});
}

class Dqn : public ReplayAlgorithm {
 public:
  Dqn(const LearnSettings& settings, const Distribution& policy)
      : settings_(settings), loss_{policy.logits, policy.masked, settings.double_q} {}

  std::vector<Head> Heads() const override { return {{.outputs = loss_.actions}}; }
  Objective Loss() const override { return loss_; }

  Architecture Complete(const Architecture& given) const override {
    Graph model = given.graph();
    const std::vector<int>& head = model.nodes().back().tensors;
    if (settings_.duelling && !head.empty() && model.parameters()[head[0]].role == Parameter::kHead)
      AppendDuel(model);

    StepGraph step(model, /*extra_floats=*/0);
    std::vector<int> results = {step.Apply(step.observation(), StepGraph::kTrained),
                                step.Apply(step.next_observation(), StepGraph::kTarget)};
    if (loss_.doubled) results.push_back(step.Apply(step.next_observation(), StepGraph::kHeld));
    return step.Finish(given.heads(), results);
  }

  void Act(const float* outputs, const uint8_t* mask, int64_t step, Random& random,
           int32_t* choices, float* /*sample*/) const override {
    const float epsilon = step < settings_.replay.start ? 1 : EpsilonAt(settings_, step);
    *choices = Categorical{outputs, mask, loss_.actions}.EpsilonGreedy(epsilon, random);
  }

  void Describe(const void* action, const uint8_t* next_mask, Random& /*random*/,
                const Row& row) const override {
    std::memcpy(row.labels.row<int32_t>(TemporalDifferenceLoss::kChoice, row.index), action,
                sizeof(int32_t));
    if (loss_.masked)
      std::copy_n(next_mask, loss_.actions,
                  row.labels.row<uint8_t>(TemporalDifferenceLoss::kNextMask, row.index));
  }

  float Error(const LossRow& row) const override { return std::abs(loss_.Error(row)); }

 private:
  LearnSettings settings_;
  TemporalDifferenceLoss loss_;
};

}  // namespace

std::unique_ptr<ReplayAlgorithm> MakeDqn(const LearnSettings& settings,
                                         const Distribution& policy) {
  return std::make_unique<Dqn>(settings, policy);
}

}  // namespace hogpen
