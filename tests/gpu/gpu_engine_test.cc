// The engine suite on a GPU, and what can go wrong only there.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "common/error.h"
#include "tests/engines/engine_suite.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

auto GpuEngines() {
  return testing::Values(Registered("torch", EngineKind::kTorch, /*on_gpu=*/true),
                         Registered("fused", EngineKind::kFused, /*on_gpu=*/true));
}

class GpuEngineTest : public EngineTest {};

INSTANTIATE_TEST_SUITE_P(Gpu, EngineTest, GpuEngines(), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Gpu, OperationTest, GpuEngines(), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Gpu, GpuEngineTest, GpuEngines(), testing::PrintToStringParamName());

TEST_P(GpuEngineTest, AGpuThatIsNotThereIsNamed) {
  EXPECT_THAT([] { Rig(GetParam(), Tiny(), {.gpu = 99}); },
              ThrowsMessage<RunError>(HasSubstr("no GPU cuda:99")));
}

TEST_P(GpuEngineTest, RunningOutOfMemoryIsAShortErrorAndLeavesTheEngineWorking) {
  const Rig rig(GetParam(), Atari());
  const auto out_of_memory =
      ThrowsMessage<RunError>(AllOf(HasSubstr("out of memory"), Not(HasSubstr("\n"))));
  // The first large allocation is about 300 GB, so none of it is ever taken.
  EXPECT_THAT([&] { rig.MakeTrainer({.rows = 2'600'000}); }, out_of_memory);
  EXPECT_LT(RelativeError(rig.Predict(0, 2), Rig(Reference(), Atari()).Predict(0, 2)), kTolerance);
}

TEST_P(GpuEngineTest, RowsOnTheDeviceAreNotCopiedAgain) {
  for (const Residence residence : {Residence::kKept, Residence::kResident}) {
    const Rig rig(GetParam(), Tiny(), {}, residence);
    const std::vector<float> outputs = rig.Predict(0, Rig::kRows);
    const auto trainer = rig.MakeTrainer({.rows = 5});
    Batch batch(Tiny(), 5, 1);
    batch.predicted = true;
    const float loss = rig.Train(*trainer, batch).loss;

    rig.Fill(1);
    EXPECT_NEAR(rig.Train(*trainer, batch).loss, loss, loss * kTolerance);
    EXPECT_EQ(RelativeError(rig.Predict(0, Rig::kRows), outputs) < kTolerance,
              residence == Residence::kResident);
  }
}

}  // namespace
}  // namespace hogpen
