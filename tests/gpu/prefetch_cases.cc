// Input buffers that copy ahead, under both engines.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "common/error.h"
#include "tests/engines/engine_suite.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

constexpr int kBatch = 8;

class PrefetchedBufferTest : public EngineTest {};

INSTANTIATE_TEST_SUITE_P(Gpu, PrefetchedBufferTest,
                         testing::Values(Registered("torch", EngineKind::kTorch, /*on_gpu=*/true),
                                         Registered("fused", EngineKind::kFused, /*on_gpu=*/true)),
                         testing::PrintToStringParamName());

// With the same rows as the rig's own.
std::unique_ptr<InputBuffer> Prefetched(const Rig& rig, int depth) {
  auto buffer = rig.engine().MakeInputBuffer({.rows = Rig::kRows, .prefetch = {depth, kBatch}});
  std::ranges::copy(rig.inputs().bytes(0, Rig::kRows), buffer->bytes(0).data());
  return buffer;
}

TEST_P(PrefetchedBufferTest, GivesTheOutputsOfAPlainOneOnChangingStreams) {
  for (const auto& [pinning, depth] :
       {std::pair(Pinning::kPersistent, 1), {Pinning::kPersistent, 3}, {Pinning::kPerBatch, 1}}) {
    const Rig rig(GetParam(), Tiny(), {.pinning = pinning});
    gpu::Device& device = rig.engine().device();
    const std::array streams = {device.MakeStream(), device.MakeStream()};
    const auto buffer = Prefetched(rig, depth);
    const auto predictor = rig.engine().MakePredictor({.max_rows = kBatch});
    int first = 0;
    for (int step = 0; step < 20; ++step) {
      const std::unique_ptr<gpu::Scope> scope = streams[step % 2]->Enter();
      const int count = std::min(kBatch, Rig::kRows - first);
      EXPECT_LT(RelativeError(Outputs(*predictor, {{buffer.get(), first, count}}),
                              Outputs(*predictor, {rig.rows(first, count)})),
                kTolerance)
          << "step " << step << " at depth " << depth;
      first = (first + count) % Rig::kRows;
    }
  }
}

TEST_P(PrefetchedBufferTest, RowsOutOfOrderAreRefused) {
  const Rig rig(GetParam(), Tiny());
  const auto buffer = Prefetched(rig, 1);
  const auto predictor = rig.engine().MakePredictor({.max_rows = kBatch});
  const Rows second{buffer.get(), kBatch, kBatch};
  EXPECT_THAT([&] { predictor->Submit(second); },
              testing::ThrowsMessage<RunError>(testing::HasSubstr("from row 0, not 8 from row 8")));
}

}  // namespace
}  // namespace hogpen
