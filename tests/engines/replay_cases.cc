// Every engine on the graphs that are trained on replayed steps, against autograd.
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "algorithms/registry.h"
#include "common/random.h"
#include "tests/engines/engine_suite.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

constexpr int kCapacity = 24;

Program ReplayProgram(const char* name, const InputSpec& input, const std::vector<LayerSpec>& body,
                      int bins = 1) {
  const Algorithm& algorithm = AlgorithmOf({.algorithm = name});
  Distribution policy{.continuous = 2, .squashed = true};
  if (algorithm.actions == Algorithm::kOneChoice) {
    policy = {.masked = true};
    policy.SetChoices(std::vector<int64_t>{3});
  }
  policy.stochastic = algorithm.stochastic;
  return algorithm.build({.model = Architecture(input, body, algorithm.heads(policy)),
                          .policy = policy,
                          .bins = bins});
}

Table RandomLabels(const Formula& loss) {
  Random random(5);
  Table labels(loss.columns(), kCapacity);
  for (int i = 0; const Column& column : labels.columns()) {
    if (column.type == ColumnType::kFloat32) {
      random.FillUniform(labels.column<float>(i));
      // Steps that ended an episode, and rewards beyond the bins.
      for (int row = 0; row < kCapacity; row += 5) {
        if (column.name == "discount") *labels.row<float>(i, row) = 0;
        if (column.name == "reward") *labels.row<float>(i, row / 2) = row % 2 == 0 ? 6 : -6;
      }
    } else if (column.type == ColumnType::kInt32) {
      for (int32_t& choice : labels.column<int32_t>(i)) choice = random.Below(3);
    } else {
      // Each mask rules out one option.
      std::ranges::fill(labels.column<uint8_t>(i), 1);
      for (int row = 0; row < kCapacity; ++row) labels.row<uint8_t>(i, row)[random.Below(3)] = 0;
    }
    ++i;
  }
  return labels;
}

struct Trained {
  TrainingResult result;
  std::vector<float> gradient;
  std::vector<float> priorities;  // Of the rows that count.
};

// The target weights are unlike the online ones, and the batch is short of the trainer's size.
Trained TrainOnSteps(const EngineCase& engine, const Program& program) {
  const Rig rig(engine, program.model);
  std::vector<float> target = rig.Download();
  for (float& weight : target) weight *= -0.8F;
  rig.engine().SetWeights(Weights::kTarget, target);

  const InputSpec& input = program.model.training().input();
  const auto inputs = rig.engine().MakeInputBuffer({.rows = Rig::kRows, .training = true});
  FillRows(*inputs, input, 1);
  const int sequence = input.state > 0 ? 4 : 1;
  std::vector<int32_t> rows(kCapacity - 4);
  for (int i = 0; i < std::ssize(rows); ++i) rows[i] = i % 4 == 0 ? Uncounted(2 * i) : 2 * i;

  const Table labels = RandomLabels(program.loss);
  const auto trainer = rig.MakeTrainer(
      {.rows = kCapacity, .loss = &program.loss, .sequence = sequence, .prioritizes = true});
  trainer->Submit({.inputs = inputs.get(), .rows = rows, .labels = &labels});
  trainer->Finish();
  Trained trained{trainer->result(), {trainer->gradient().begin(), trainer->gradient().end()}};
  for (size_t i = 0; i < rows.size(); ++i) {
    if (Counts(rows[i])) trained.priorities.push_back(trainer->priorities()[i]);
  }
  return trained;
}

void ExpectSameTraining(const EngineCase& engine, const Program& program) {
  const Trained expected = TrainOnSteps(Reference(), program);
  const Trained actual = TrainOnSteps(engine, program);
  EXPECT_NEAR(actual.result.loss, expected.result.loss, kTolerance);
  EXPECT_LT(RelativeError(actual.result.statistics, expected.result.statistics), kTolerance);
  EXPECT_GT(Norm(expected.priorities), 0);
  EXPECT_LT(RelativeError(actual.priorities, expected.priorities), kTolerance);
  for (const auto& [name, slot] : program.model.Tensors()) {
    const auto part = std::span(expected.gradient).subspan(slot.offset, slot.size);
    EXPECT_GT(Norm(part), 0) << name;
    EXPECT_LT(RelativeError(std::span(actual.gradient).subspan(slot.offset, slot.size), part,
                            expected.result.gradient_norm * 1e-2),
              kTolerance)
        << name;
  }
}

TEST_P(EngineTest, ReplayedStepsMatchTheReference) {
  const LayerSpec tanh{LayerKind::kTanh};
  const LayerSpec linear{LayerKind::kLinear, 9};
  const InputSpec image{{3, 5, 7}, InputType::kUint8, 1.0F / 255};
  for (const char* const name : {"dqn", "sac", "td3"}) {
    for (const Program& program :
         {ReplayProgram(name, {.shape = {5}}, {linear, tanh, linear, {LayerKind::kLayerNorm}}),
          ReplayProgram(name, image,
                        {{LayerKind::kConv, 4, 3, 2}, tanh, {LayerKind::kFlatten}, linear, tanh}),
          ReplayProgram(name, {.shape = {5}}, {linear, tanh, {LayerKind::kGru, 6}}),
          ReplayProgram(name, {.shape = {5}}, {{LayerKind::kMinGru, 6}, linear, tanh}),
          ReplayProgram(name, {.shape = {5}}, {{LayerKind::kLstm, 6}, linear, tanh})}) {
      SCOPED_TRACE(name + (": " + Describe(program.model)));
      ExpectSameTraining(GetParam(), program);
    }
  }
}

// On a GPU one thread has a row of 5 bins, and several share a wider one.
TEST_P(EngineTest, ReplayedStepsWithBinsMatchTheReference) {
  const std::vector<LayerSpec> body = {{LayerKind::kLinear, 9}, {LayerKind::kTanh}};
  for (const auto& [name, bins] :
       {std::pair("dqn", 5), {"dqn", 51}, {"dqn", 900}, {"sac", 101}, {"td3", 33}}) {
    SCOPED_TRACE(name + std::to_string(bins));
    ExpectSameTraining(GetParam(), ReplayProgram(name, {.shape = {5}}, body, bins));
  }
}

TEST_P(EngineTest, ReplayedStepsWithDropoutMatchTheReference) {
  const LayerSpec dropout{.kind = LayerKind::kDropout, .rate = 0.25};
  const LayerSpec linear{LayerKind::kLinear, 9};
  // Dropout is in DQN's trained values, and in each use of a critic.
  for (const auto& [name, masks] : {std::pair("dqn", 1), {"sac", 6}, {"td3", 5}}) {
    SCOPED_TRACE(name);
    const Program program =
        ReplayProgram(name, {.shape = {5}}, {linear, dropout, {LayerKind::kTanh}});
    EXPECT_EQ(std::ranges::count(program.model.training().graph().nodes(), Operation::kRandomMask,
                                 &Node::operation),
              masks);
    ExpectSameTraining(GetParam(), program);
  }
}

}  // namespace
}  // namespace hogpen
