#include "tests/engines/cpu/scenario.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "actors/tasks/backprop.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

int OneOf(Random& random, std::initializer_list<int> values) {
  return values.begin()[random.Below(static_cast<int>(values.size()))];
}

LayerSpec RandomConv(Random& random, const Shape& input) {
  const int padding = OneOf(random, {0, 0, 1, 2, 3});
  const int room = static_cast<int>(std::min(input[1], input[2])) + (2 * padding);
  // Many channels on a large image would only slow the reference.
  const bool large = input[0] * input[1] * input[2] > 600;
  return {
      .kind = LayerKind::kConv,
      .outputs = large ? OneOf(random, {1, 3, 9}) : OneOf(random, {2, 5, 8, 16, 19, 33, 48, 70}),
      .kernel = 1 + random.Below(std::min(room, 5)),
      .stride = 1 + random.Below(3),
      .padding = padding};
}

Architecture RandomChain(uint64_t seed) {
  Random random(seed);
  InputSpec input{.shape = {OneOf(random, {1, 3, 4, 17, 64, 130, 531, 1100})}};
  if (random.Below(3) > 0) {
    input.shape = {OneOf(random, {1, 2, 3, 5, 17}), 1 + random.Below(9), 1 + random.Below(11)};
  }
  if (random.Below(3) == 0) input.type = InputType::kUint8;
  input.scale = input.type == InputType::kUint8 ? 1.0F / 255 : random.Uniform(0.5F, 2);
  const std::vector<Head> heads = {{.outputs = OneOf(random, {1, 2, 3, 7, 18})}};

  std::vector<LayerSpec> body;
  Shape shape = input.shape;
  for (int count = random.Below(8); count > 0; --count) {
    const int choice = random.Below(9);
    if (choice < 4 && shape.size() == 3) {
      body.push_back(RandomConv(random, shape));
    } else if (choice < 4) {
      body.push_back({.kind = LayerKind::kLinear,
                      .outputs = OneOf(random, {1, 3, 6, 16, 31, 47, 64, 100, 161})});
    } else if (choice == 4 && ElementCount(shape) != 2) {
      // Two values normalise to nearly constant signs, whose gradient is rounding error.
      body.push_back({.kind = LayerKind::kLayerNorm});
    } else {
      body.push_back({.kind = choice == 5   ? LayerKind::kTanh
                              : choice == 6 ? LayerKind::kFlatten
                                            : LayerKind::kRelu});
    }
    shape = Architecture(input, body, heads).graph().shape(static_cast<int>(body.size()));
  }
  return {input, body, heads};
}

int RandomRows(uint64_t seed, int64_t activations) {
  Random random(~seed);
  return activations > 800 ? 1 + random.Below(5) : OneOf(random, {1, 2, 7, 13, 64, 67, 150});
}

}  // namespace

Scenario::Scenario(uint64_t seed)
    : Scenario(seed, RandomChain(seed), RandomRows(seed, RandomChain(seed).ActivationCount())) {}

Scenario::Scenario(uint64_t seed, Architecture architecture, int rows)
    : model_(std::move(architecture), seed),
      inputs_({.rows = rows}, model_.architecture().input()),
      loss_(BackpropLoss(model_.architecture().head_outputs())),
      labels_(loss_.columns(), rows) {
  Random random({.seed = seed, .purpose = Purpose::kInput});
  // A fresh layer norm's ones and zeros would hide a mistake in their order.
  const Graph& graph = model_.architecture().graph();
  for (const Node& node : graph.nodes()) {
    if (node.operation != Operation::kLayerNorm) continue;
    for (int64_t i = 0; i < graph.slot(node, 0).size; ++i) {
      model_.weights(Weights::kOnline)[graph.slot(node, 0).offset + i] = random.Uniform(0.5F, 1.5F);
      model_.weights(Weights::kOnline)[graph.slot(node, 1).offset + i] =
          random.Uniform(-0.5F, 0.5F);
    }
  }
  if (model_.architecture().input().type == InputType::kUint8) {
    random.FillBytes(inputs_.bytes(0, rows));
  } else {
    for (float& value : inputs_.floats(0, rows)) value = random.Normal();
  }
  for (int row = 0; row < rows; ++row) {
    order_.push_back(row);
    actions()[row] = random.Below(model_.architecture().outputs() + 1) - 1;
    targets()[row] = random.Normal();
  }
}

TrainingBatch Scenario::batch() {
  return {.inputs = &inputs_, .rows = order_, .labels = &labels_, .rates = {0.01F}};
}

std::string Scenario::Describe() const {
  return std::to_string(rows()) + " x " + hogpen::Describe(model_.architecture());
}

}  // namespace hogpen
