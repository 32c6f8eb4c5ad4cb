// What every engine's predictors do.
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "common/random.h"
#include "tests/engines/engine_suite.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

constexpr double kBfloat16Tolerance = 2e-2;

void Update(const Rig& rig) {
  rig.engine().MakeOptimizer()->Apply(RandomGradient(rig.model().architecture(), 1), 0.05F);
}

TEST_P(EngineTest, OutputsMatchTheReference) {
  int count = 0;
  for (const Architecture& architecture : AllArchitectures()) {
    SCOPED_TRACE(Describe(architecture));
    count = ((count + 6) % 19) + 1;
    const std::vector<float> expected = Rig(Reference(), architecture).Predict(3, count);
    EXPECT_LT(RelativeError(Rig(GetParam(), architecture).Predict(3, count), expected), kTolerance);
  }
}

TEST_P(EngineTest, Bfloat16OutputsAreClose) {
  for (const Architecture& architecture : AllArchitectures()) {
    SCOPED_TRACE(Describe(architecture));
    const Rig rig(GetParam(), architecture, {.precision = Precision::kBfloat16});
    const double error =
        RelativeError(rig.Predict(1, 37), Rig(Reference(), architecture).Predict(1, 37));
    EXPECT_LT(error, kBfloat16Tolerance);
    // Where an engine honours the setting, it has to show.
    EXPECT_EQ(error > kTolerance, GetParam().on_gpu || GetParam().name == "torch") << error;
  }
}

TEST_P(EngineTest, PartsAndShortSubmitsKeepTheirOrderInEveryResidence) {
  const Rig reference(Reference(), Tiny());
  for (const Residence residence : {Residence::kHost, Residence::kKept, Residence::kResident}) {
    const Rig rig(GetParam(), Tiny(), {}, residence);
    const auto predictor = rig.engine().MakePredictor({.max_rows = Rig::kRows});
    std::vector<Rows> backwards;
    for (int row = Rig::kRows - 1; row >= 0; --row) backwards.push_back(rig.rows(row, 1));

    for (const std::vector<Rows>& parts :
         {backwards, {rig.rows(30, 5), rig.rows(2, 1), rig.rows(9, 11)}, {rig.rows(40, 1)}}) {
      std::vector<float> expected;
      for (const Rows& part : parts) {
        std::ranges::copy(reference.Predict(static_cast<int>(part.first), part.count),
                          std::back_inserter(expected));
      }
      EXPECT_LT(RelativeError(Outputs(*predictor, parts), expected), kTolerance)
          << "residence " << static_cast<int>(residence) << ", " << parts.size() << " parts";
    }
  }
}

TEST_P(EngineTest, NewestFramesGiveTheOutputsOfWholeStacks) {
  constexpr int kStacks = 5;
  constexpr int kSteps = 9;
  const std::vector<LayerSpec> body = {{LayerKind::kConv, 8, 2, 2}, {LayerKind::kRelu}};
  // Frames that move in words of 16, 4 and 1 bytes.
  for (const InputSpec& input : {InputSpec{{4, 100, 100}, InputType::kUint8, 1.0F / 255},
                                 InputSpec{{3, 5, 7}, InputType::kFloat32},
                                 InputSpec{{2, 3, 5}, InputType::kUint8, 1.0F / 255}}) {
    const Rig rig(GetParam(), Architecture(input, body, {{.outputs = 3}}));
    const auto newest = rig.engine().MakeInputBuffer({.rows = kStacks * kSteps, .stacks = kStacks});
    const auto whole = rig.engine().MakeInputBuffer({.rows = kStacks});
    const auto predictor = rig.engine().MakePredictor({.max_rows = kStacks});
    Random random(1);
    for (int step = 0; step < kSteps; ++step) {
      for (int stack = 0; stack < kStacks; ++stack) {
        const int row = (step * kStacks) + stack;
        const std::span<std::byte> frame = newest->frame(row);
        std::ranges::copy(rig.inputs().bytes(row % Rig::kRows).first(frame.size()), frame.begin());
        const bool start = random.Below(4) == 0;
        newest->SetEpisodeStart(row, start);

        std::vector<std::byte> history(whole->bytes(stack).begin(), whole->bytes(stack).end());
        for (int i = 0; i < (start ? input.shape[0] : 1); ++i) {
          history.insert(history.end(), frame.begin(), frame.end());
        }
        std::ranges::copy(std::span(history).last(input.row_bytes()), whole->bytes(stack).begin());
      }
      const int first = step * kStacks;
      const std::vector<float> expected = Outputs(*predictor, {{whole.get(), 0, kStacks}});
      EXPECT_EQ(Outputs(*predictor, {{newest.get(), first, 2}, {newest.get(), first + 2, 3}}),
                expected)
          << ToString(input.shape) << ", step " << step;
    }
  }
}

TEST_P(EngineTest, RewrittenRowsAreSeenHoweverTheyArePinnedAndAwaited) {
  const Rig reference(Reference(), Tiny());
  for (const Pinning pinning : {Pinning::kPersistent, Pinning::kPerBatch}) {
    for (const GpuWait wait :
         {GpuWait::kEvent, GpuWait::kSleep, GpuWait::kBlocking, GpuWait::kDevice}) {
      for (const Residence residence : {Residence::kHost, Residence::kKept, Residence::kResident}) {
        const Rig rig(GetParam(), Tiny(), {.pinning = pinning, .wait = wait}, residence);
        const auto predictor = rig.engine().MakePredictor({.max_rows = 6});
        for (const int seed : {1, 2}) {
          reference.Fill(seed);
          rig.Fill(seed);
          if (residence == Residence::kResident) rig.inputs().Upload();
          EXPECT_LT(RelativeError(Outputs(*predictor, {rig.rows(4, 6)}), reference.Predict(4, 6)),
                    kTolerance);
        }
      }
    }
  }
}

TEST_P(EngineTest, AnUpdateReachesAPredictorThatExists) {
  for (const Precision precision : {Precision::kFloat32, Precision::kBfloat16}) {
    const Rig reference(Reference(), Tiny());
    const Rig rig(GetParam(), Tiny(), {.precision = precision});
    const auto predictor = rig.engine().MakePredictor({.max_rows = 9});
    const std::vector<float> before = Outputs(*predictor, {rig.rows(0, 9)});
    Update(reference);
    Update(rig);
    const std::vector<float> after = Outputs(*predictor, {rig.rows(0, 9)});
    EXPECT_GT(RelativeError(after, before), 0.1);
    EXPECT_LT(RelativeError(after, reference.Predict(0, 9)),
              precision == Precision::kFloat32 ? kTolerance : kBfloat16Tolerance);
  }
}

TEST_P(EngineTest, TargetAndSnapshotChangeOnlyWhenCopiedTo) {
  for (const Weights weights : {Weights::kTarget, Weights::kSnapshot}) {
    const Rig rig(GetParam(), Tiny());
    const auto predictor = rig.engine().MakePredictor({.max_rows = 4, .weights = weights});
    const auto predict = [&] { return Outputs(*predictor, {rig.rows(0, 4)}); };
    EXPECT_EQ(Norm(predict()), 0);

    const std::vector<float> first = rig.Predict(0, 4);
    rig.engine().CopyWeights(Weights::kOnline, weights);
    Update(rig);
    EXPECT_LT(RelativeError(predict(), first), kTolerance);
    EXPECT_NE(rig.Download(weights), rig.Download());

    rig.engine().CopyWeights(Weights::kOnline, weights);
    EXPECT_LT(RelativeError(predict(), rig.Predict(0, 4)), kTolerance);
    EXPECT_EQ(rig.Download(weights), rig.Download());
  }
}

}  // namespace
}  // namespace hogpen
