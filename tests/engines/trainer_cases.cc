// What every engine's trainers do.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "common/random.h"
#include "tests/engines/engine_suite.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

constexpr std::array kOptimizers = {OptimizerKind::kSgd, OptimizerKind::kRmsProp,
                                    OptimizerKind::kAdam};

// With a tiny epsilon, a gradient that is only rounding error would make a full-sized step.
EngineSpec WithOptimizer(OptimizerKind kind) {
  return {.optimizer = {.kind = kind, .beta1 = 0.8, .beta2 = 0.95, .alpha = 0.9, .epsilon = 1e-2}};
}

std::vector<float> Gradient(const Rig& rig, const Batch& batch, float max_norm = 0) {
  const auto trainer =
      rig.MakeTrainer({.rows = static_cast<int>(batch.rows.size()), .max_norm = max_norm});
  rig.Train(*trainer, batch);
  return {trainer->gradient().begin(), trainer->gradient().end()};
}

TEST_P(EngineTest, GradientsMatchTheReference) {
  int count = 0;
  for (const Architecture& architecture : AllArchitectures()) {
    SCOPED_TRACE(Describe(architecture));
    count = ((count + 4) % 11) + 1;
    const Rig reference(Reference(), architecture);
    const Rig rig(GetParam(), architecture);
    const auto expected = reference.MakeTrainer({.rows = count});
    const auto actual = rig.MakeTrainer({.rows = count});
    // The second batch shows that nothing is left of the first.
    for (const int seed : {1, 2}) {
      const Batch batch(architecture, count, seed);
      const auto [loss, norm, statistics] = reference.Train(*expected, batch);
      const TrainingResult result = rig.Train(*actual, batch);
      EXPECT_NEAR(result.loss, loss, loss * kTolerance);
      EXPECT_NEAR(result.gradient_norm, norm, norm * kTolerance);
      EXPECT_LT(RelativeError(actual->gradient(), expected->gradient()), kTolerance);
      for (const auto& [name, slot] : architecture.Tensors()) {
        EXPECT_LT(RelativeError(actual->gradient().subspan(slot.offset, slot.size),
                                expected->gradient().subspan(slot.offset, slot.size), norm * 1e-2),
                  kTolerance)
            << name;
      }
    }
  }
}

TEST_P(EngineTest, LossAndHeadGradientFollowTheirDefinition) {
  const Architecture architecture = Tiny();
  const int columns = architecture.outputs();
  constexpr int kCount = 300;
  const Rig rig(GetParam(), architecture);
  const Batch batch(architecture, kCount, 1);
  const std::vector<float> outputs = rig.Predict(0, Rig::kRows);
  double loss = 0;
  std::vector<float> bias_gradient(columns);
  for (int i = 0; i < kCount; ++i) {
    const auto row = std::span(outputs).subspan(batch.rows[i] * columns, columns);
    const int64_t action = batch.actions[i] == kLargestOutput
                               ? std::ranges::max_element(row) - row.begin()
                               : batch.actions[i];
    const float error = row[action] - batch.targets[i];
    loss += (std::abs(error) < 1 ? 0.5 * error * error : std::abs(error) - 0.5) / kCount;
    bias_gradient[action] += std::clamp(error, -1.0F, 1.0F) / kCount;
  }

  const auto trainer = rig.MakeTrainer({.rows = kCount});
  const TrainingResult result = rig.Train(*trainer, batch);
  EXPECT_NEAR(result.loss, loss, loss * kTolerance);
  EXPECT_NEAR(result.gradient_norm, Norm(trainer->gradient()), result.gradient_norm * kTolerance);
  const int64_t bias = architecture.Tensors().back().slot.offset;
  EXPECT_LT(RelativeError(trainer->gradient().subspan(bias, columns), bias_gradient), kTolerance);

  const auto discarding = rig.MakeTrainer({.rows = kCount, .use = GradientUse::kDiscard});
  const TrainingResult discarded = rig.Train(*discarding, batch);
  EXPECT_NEAR(discarded.loss, loss, loss * kTolerance);
  EXPECT_EQ(discarded.gradient_norm, 0);
  EXPECT_EQ(rig.model().updates(), 0);
}

TEST_P(EngineTest, UncountedRowsAreLeftOutOfTheLossAndOfTheMean) {
  const std::vector<LayerSpec> dense = {{LayerKind::kLinear, 9}, {LayerKind::kTanh}};
  for (const Architecture& architecture :
       {Tiny(), Architecture({.shape = {6}}, dense, {{.outputs = 3}})}) {
    const Rig rig(GetParam(), architecture);
    const auto trainer = rig.MakeTrainer({.rows = 7});
    Batch counted(architecture, 7, 1);
    counted.rows.resize(4);
    const float loss = rig.Train(*trainer, counted).loss;
    const std::vector<float> gradient(trainer->gradient().begin(), trainer->gradient().end());

    // Their labels may be anything.
    Batch padded(architecture, 7, 1);
    for (int i = 4; i < 7; ++i) padded.rows[i] = Uncounted(padded.rows[i]);
    padded.targets[5] = std::numeric_limits<float>::quiet_NaN();
    EXPECT_NEAR(rig.Train(*trainer, padded).loss, loss, loss * kTolerance);
    EXPECT_LT(RelativeError(trainer->gradient(), gradient), kTolerance);
  }
}

TEST_P(EngineTest, TrainingStepsMatchTheReference) {
  for (const OptimizerKind kind : kOptimizers) {
    for (const Architecture& architecture :
         {SmallConv(), RandomArchitecture(100), RandomArchitecture(101), RandomArchitecture(102)}) {
      SCOPED_TRACE(Describe(architecture));
      const auto train = [&](const EngineCase& engine) {
        const Rig rig(engine, architecture, WithOptimizer(kind));
        const std::vector<float> start = rig.Download();
        const auto trainer =
            rig.MakeTrainer({.rows = 5, .use = GradientUse::kApply, .max_norm = 1});
        EXPECT_EQ(rig.Download(), start) << "making a trainer changed the weights";
        for (int step = 1; step <= 4; ++step) {
          Batch batch(architecture, 5, step);
          batch.rates.learning_rate = 0.05F / static_cast<float>(step);
          if (kind != OptimizerKind::kSgd) batch.rates.learning_rate /= 20;
          const int64_t version = rig.model().version(Weights::kOnline);
          rig.Train(*trainer, batch);
          EXPECT_GT(rig.model().version(Weights::kOnline), version);
          EXPECT_EQ(rig.model().updates(), step);
        }
        return Moved(rig, start);
      };
      EXPECT_LT(RelativeError(train(GetParam()), train(Reference())), kTolerance)
          << "optimizer " << static_cast<int>(kind);
    }
  }
}

TEST_P(EngineTest, ClippingShortensOnlyLongGradients) {
  const Rig rig(GetParam(), Tiny());
  const Batch batch(Tiny(), 6, 1);
  std::vector<float> whole = Gradient(rig, batch);
  const auto norm = static_cast<float>(Norm(whole));
  EXPECT_LT(RelativeError(Gradient(rig, batch, 2 * norm), whole), kTolerance);

  const auto trainer = rig.MakeTrainer({.rows = 6, .max_norm = norm / 4});
  EXPECT_NEAR(rig.Train(*trainer, batch).gradient_norm, norm, norm * kTolerance);
  for (float& value : whole) value /= 4;
  EXPECT_LT(RelativeError(trainer->gradient(), whole), kTolerance);
}

TEST_P(EngineTest, AGradientThatIsNotFiniteIsNeverApplied) {
  for (const float max_norm : {0.0F, 1.0F}) {
    const Rig rig(GetParam(), Tiny());
    const std::vector<float> start = rig.Download();
    const auto trainer =
        rig.MakeTrainer({.rows = 4, .use = GradientUse::kApply, .max_norm = max_norm});
    Batch batch(Tiny(), 4, 1);
    batch.targets[3] = std::numeric_limits<float>::quiet_NaN();
    EXPECT_FALSE(std::isfinite(rig.Train(*trainer, batch).gradient_norm));

    batch.targets[3] = 0;
    std::ranges::fill(rig.inputs().floats(batch.rows[1]), std::numeric_limits<float>::infinity());
    EXPECT_FALSE(std::isfinite(rig.Train(*trainer, batch).gradient_norm));
    EXPECT_EQ(rig.Download(), start);

    // The statistics and the trainer are unspoilt too.
    rig.Fill(0);
    EXPECT_TRUE(std::isfinite(rig.Train(*trainer, batch).gradient_norm));
    const double distance = Norm(Moved(rig, start));
    EXPECT_TRUE(distance > 0 && std::isfinite(distance)) << distance;
  }
}

TEST_P(EngineTest, GradientsArePrivate) {
  const Rig rig(GetParam(), Tiny());
  const Rig reference(Reference(), Tiny());
  const std::array batches = {Batch(Tiny(), 5, 1), Batch(Tiny(), 5, 2)};
  const std::array trainers = {rig.MakeTrainer({.rows = 5}), rig.MakeTrainer({.rows = 5})};
  for (const int i : {0, 1}) rig.Submit(*trainers[i], batches[i]);
  for (const int i : {1, 0}) {
    trainers[i]->Finish();
    EXPECT_LT(RelativeError(trainers[i]->gradient(), Gradient(reference, batches[i])), kTolerance);
  }
  EXPECT_EQ(rig.Download(), reference.Download());
}

TEST_P(EngineTest, TrainersFindCurrentRowsInEveryResidence) {
  const Rig reference(Reference(), Tiny());
  reference.Fill(1);
  for (const Pinning pinning : {Pinning::kPersistent, Pinning::kPerBatch}) {
    for (const Residence residence : {Residence::kHost, Residence::kKept, Residence::kResident}) {
      for (const bool predicted : {false, true}) {
        const Rig rig(GetParam(), Tiny(), {.pinning = pinning}, residence);
        // This leaves the old rows on the device.
        rig.Predict(0, Rig::kRows);
        rig.Fill(1);
        if (residence == Residence::kResident) rig.inputs().Upload();
        if (predicted) {
          rig.Predict(0, 17);
          rig.Predict(17, Rig::kRows - 17);
        }
        Batch batch(Tiny(), 9, 1);
        batch.predicted = predicted;
        EXPECT_LT(RelativeError(Gradient(rig, batch), Gradient(reference, batch)), kTolerance)
            << "residence " << static_cast<int>(residence) << ", predicted " << predicted;
      }
    }
  }
}

}  // namespace
}  // namespace hogpen
