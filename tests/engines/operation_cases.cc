// The table of operations, forward and backward.
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/engines/engine_suite.h"
#include "tests/engines/models.h"
#include "tests/engines/operation_models.h"

namespace hogpen {
namespace {

void ExpectSameGradients(const Rig& rig, const Rig& reference, int sequences, int steps,
                         double tolerance = kTolerance) {
  const Architecture& architecture = rig.model().architecture();
  // With room for a sequence more than it gets.
  const TrainerSpec spec{.rows = (sequences + 1) * steps, .sequence = steps};
  const auto expected = reference.MakeTrainer(spec);
  const auto actual = rig.MakeTrainer(spec);
  // The second batch shows that nothing is left of the first.
  for (const int seed : {1, 2}) {
    Batch batch(architecture, spec.rows, seed);
    // Rounding could change which output is the largest.
    if (tolerance > kTolerance) std::ranges::replace(batch.actions, kLargestOutput, 0);
    batch.rows.resize(seed == 1 ? spec.rows : spec.rows - steps);
    const TrainingResult wanted = reference.Train(*expected, batch);
    EXPECT_NEAR(rig.Train(*actual, batch).loss, wanted.loss, wanted.loss * tolerance);
    EXPECT_LT(RelativeError(actual->gradient(), expected->gradient()), tolerance);
    for (const auto& [name, slot] : architecture.Tensors()) {
      const auto part = expected->gradient().subspan(slot.offset, slot.size);
      EXPECT_LT(RelativeError(actual->gradient().subspan(slot.offset, slot.size), part,
                              wanted.gradient_norm * (tolerance > kTolerance ? 0.3 : 1e-2)),
                tolerance)
          << name;
      EXPECT_TRUE(!slot.constant || Norm(part) == 0) << name;
    }
  }
}

// Rounding moves some inputs across the bend of a ReLU or a clamp, or changes which is the largest.
constexpr double kBfloat16Tolerance = 0.12;

void ExpectLikeAutograd(const EngineCase& engine, const Architecture& architecture,
                        Precision precision, int sequences) {
  SCOPED_TRACE(Describe(architecture));
  const bool rounds = precision == Precision::kBfloat16;
  const Rig reference(Reference(), architecture);
  const Rig rig(engine, architecture, {.precision = precision, .training_precision = precision});
  EXPECT_LT(RelativeError(rig.Predict(3, 11), reference.Predict(3, 11)),
            rounds ? 0.03 : kTolerance);
  // Of a small pool's few choices, one that changes is a large share of the gradient.
  const double slack = architecture.graph().Find(Operation::kMaxPool) != nullptr ? 2 : 1;
  ExpectSameGradients(rig, reference, sequences, architecture.input().state > 0 ? 5 : 1,
                      rounds ? slack * kBfloat16Tolerance : kTolerance);
}

bool TrainsInBfloat16(const EngineCase& engine) { return engine.on_gpu && engine.name != "torch"; }

// Each model is compiled for a GPU, so the table is tested in parts that can run side by side.
void ExpectOperationsLikeAutograd(const EngineCase& engine, size_t part) {
  constexpr size_t kParts = 4;
  for (size_t index = part; index < kOperationNames.size(); index += kParts) {
    const auto operation = static_cast<Operation>(index);
    const std::vector<Architecture> models = ModelsWith(operation);
    ASSERT_EQ(models.empty(), operation == Operation::kInput || operation == Operation::kAten ||
                                  operation == Operation::kScript)
        << kOperationNames[index];
    // The emulator is slow to compile, so there an operation's models share the two precisions.
    const bool shares = engine.name == "emulated" && models.size() > 1;
    for (size_t nth = 0; nth < models.size(); ++nth) {
      ASSERT_NE(models[nth].graph().Find(operation), nullptr);
      if (!shares || nth % 2 == 0) ExpectLikeAutograd(engine, models[nth], Precision::kFloat32, 3);
      if (TrainsInBfloat16(engine) && (!shares || nth % 2 == 1))
        ExpectLikeAutograd(engine, models[nth], Precision::kBfloat16, 15);
    }
  }
}

TEST_P(OperationTest, TheFirstQuarterOfTheOperationsMatchesAutograd) {
  ExpectOperationsLikeAutograd(GetParam(), 0);
}

TEST_P(OperationTest, TheSecondQuarterOfTheOperationsMatchesAutograd) {
  ExpectOperationsLikeAutograd(GetParam(), 1);
}

TEST_P(OperationTest, TheThirdQuarterOfTheOperationsMatchesAutograd) {
  ExpectOperationsLikeAutograd(GetParam(), 2);
}

TEST_P(OperationTest, TheFourthQuarterOfTheOperationsMatchesAutograd) {
  ExpectOperationsLikeAutograd(GetParam(), 3);
}

TEST_P(OperationTest, RandomMasksDropTheirShareAndAreIndependent) {
  constexpr int kSize = 1001;
  Graph graph({.shape = {1}});
  const auto mask = [&](double stream) {
    return graph.Add({.operation = Operation::kRandomMask,
                      .inputs = {0},
                      .settings = {{"shape", Shape{kSize}}, {"rate", 0.2}, {"stream", stream}}});
  };
  graph.Join({mask(1), mask(2), AppendFreeHead(graph, {"unused", 1})});
  constexpr int kRow = (2 * kSize) + 1;
  const std::vector<float> masks =
      Rig(GetParam(), {graph, {{"masks", kRow}}}).Predict(0, Rig::kRows);
  // How often a value is dropped together with itself, its neighbour, and its like in the other
  // stream and in the next row.
  for (const int distance : {0, 1, kSize, kRow}) {
    double both = 0;
    for (int row = 0; row + 1 < Rig::kRows; ++row) {
      for (int i = row * kRow; i < (row * kRow) + kSize; ++i) {
        ASSERT_TRUE(masks[i] == 0 || masks[i] == 1.25F) << masks[i];
        both += masks[i] == 0 && masks[i + distance] == 0 ? 1 : 0;
      }
    }
    EXPECT_NEAR(both / (kSize * (Rig::kRows - 1)), distance == 0 ? 0.2 : 0.04, 0.007) << distance;
  }
}

// A GPU has other kernels for many rows, and keeps small layers' gradients in registers.
TEST_P(OperationTest, LargeBatchesAndDenseNetworksMatchAutograd) {
  if (!TrainsInBfloat16(GetParam())) GTEST_SKIP() << "this engine treats all batches alike";
  const auto linear = [](int outputs) { return LayerSpec{LayerKind::kLinear, outputs}; };
  const LayerSpec relu{LayerKind::kRelu};
  const LayerSpec tanh{LayerKind::kTanh};
  // Enough for the largest tiles, and for a block to take several.
  const int rows = GetParam().name == "emulated" ? 601 : 20'001;
  for (const Architecture& architecture :
       {ActorCritic({.shape = {118}}, {linear(128), relu, linear(128), relu}, 3, 0,
                    /*value_network=*/false),
        ActorCritic({.shape = {4}}, {linear(256), tanh, linear(200), {LayerKind::kElu}, linear(72)},
                    2, 0, /*value_network=*/false),
        ActorCritic({{2, 3, 5}, InputType::kUint8, 1.0F / 255},
                    {{LayerKind::kFlatten}, linear(33), {LayerKind::kSigmoid}}, 19, 2,
                    /*value_network=*/true),
        ActorCritic({{4, 8, 8}, InputType::kUint8, 1.0F / 255},
                    {{LayerKind::kConv, 16, 4, 2},
                     relu,
                     {LayerKind::kConv, 40, 3, 2, 1},
                     {LayerKind::kLayerNorm},
                     relu,
                     {LayerKind::kFlatten},
                     linear(70)},
                    5, 0, /*value_network=*/false)}) {
    for (const Precision precision : {Precision::kFloat32, Precision::kBfloat16})
      ExpectLikeAutograd(GetParam(), architecture, precision, rows);
  }
  // Images that a block convolves straight from their rows.
  for (const InputSpec& input :
       {InputSpec{{3, 68, 72}, InputType::kUint8, 1.0F / 255}, InputSpec{{1, 68, 72}}}) {
    ExpectLikeAutograd(
        GetParam(),
        ActorCritic(input, {{LayerKind::kConv, 34, 7, 4, 4}, relu}, 3, 0, /*value_network=*/false),
        Precision::kBfloat16, 2);
  }
}

// A GPU has kernels of their own for the widest layers, and splits a deep model into several.
TEST_P(OperationTest, WideAndDeepModelsMatchAutograd) {
  if (!TrainsInBfloat16(GetParam())) GTEST_SKIP() << "this engine treats all models alike";
  const auto linear = [](int outputs) { return LayerSpec{LayerKind::kLinear, outputs}; };
  const LayerSpec relu{LayerKind::kRelu};
  const LayerSpec norm{LayerKind::kLayerNorm};
  const LayerSpec block{.kind = LayerKind::kResidual,
                        .layers = {norm, linear(300), {LayerKind::kGelu}, linear(60)}};
  const LayerSpec attention{.kind = LayerKind::kResidual,
                            .layers = {norm, {LayerKind::kAttention, 2}}};
  const int scale = GetParam().name == "emulated" ? 1 : 150;
  const std::vector<std::pair<std::vector<LayerSpec>, int>> cases = {
      {{linear(700), relu, linear(612), relu, linear(604), {LayerKind::kSilu}}, 21},
      {{linear(60), block, block}, 70},
      {{linear(24), {LayerKind::kGru, 300}}, 3},
      {{linear(24), {LayerKind::kLstm, 136}}, 7},
      {{{.kind = LayerKind::kReshape, .shape = {4, 3}}, linear(32), attention}, 41}};
  for (const auto& [layers, sequences] : cases) {
    const Architecture architecture =
        ActorCritic({.shape = {12}}, layers, 3, 0, /*value_network=*/false);
    for (const Precision precision : {Precision::kFloat32, Precision::kBfloat16})
      ExpectLikeAutograd(GetParam(), architecture, precision, scale * sequences);
  }
}

// Training and acting compute the state in different ways.
TEST_P(OperationTest, ASequenceInTrainingGivesWhatItsStepsGaveInActing) {
  constexpr int kSteps = 6;
  for (const Operation cell :
       {Operation::kGru, Operation::kLstm, Operation::kMinGru, Operation::kCell}) {
    for (const Architecture& architecture : ModelsWith(cell)) {
      const Rig rig(GetParam(), architecture);
      const int64_t flag = architecture.input().flag_offset() / 4;
      Batch batch(architecture, kSteps, 1);
      for (int step = 0; step < kSteps; ++step) {
        const std::vector<float> outputs = rig.Predict(step, 1);
        batch.rows[step] = step;
        batch.actions[step] = 1;
        batch.targets[step] = outputs[1];
        const std::span<float> next = rig.inputs().floats(step + 1).subspan(flag);
        next[0] = step == 3 ? 0 : 1;
        std::copy(outputs.begin() + architecture.head_outputs(), outputs.end(), next.begin() + 1);
      }
      // Only the first row's state counts.
      for (int step = 1; step < kSteps; ++step)
        std::ranges::fill(rig.inputs().floats(step).subspan(flag + 1), 9);
      EXPECT_LT(rig.Train(*rig.MakeTrainer({.rows = kSteps, .sequence = kSteps}), batch).loss,
                1e-11);
    }
  }
}

}  // namespace

}  // namespace hogpen
