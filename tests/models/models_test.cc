#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <csignal>
#include <optional>
#include <vector>

#include "common/error.h"
#include "common/process/child_process.h"
#include "models/graph/orthogonal.h"
#include "models/interface/action_decoder.h"
#include "models/shared/shared_moments.h"

namespace hogpen {
namespace {

TEST(OrthogonalTest, RowsOrColumnsAreOrthonormalTimesTheirGain) {
  const std::vector<LayerSpec> body = {
      {LayerKind::kConv, 20, 3}, {LayerKind::kFlatten}, {LayerKind::kLinear, 17}};
  const Architecture architecture(
      {.shape = {2, 4, 4}}, body,
      {{"policy", 3, HeadRole::kPolicy}, {"baseline", 1, HeadRole::kValue}},
      /*value_network=*/true);
  const SharedModel model(architecture, 1);
  InitializeOrthogonally(model, 1);
  for (const auto& [name, slot] : architecture.Tensors()) {
    SCOPED_TRACE(name);
    const auto values = model.weights(Weights::kOnline).subspan(slot.offset, slot.size);
    if (name.ends_with("bias")) {
      EXPECT_THAT(values, testing::Each(0));
      continue;
    }
    const double square = name == "policy.weight" ? 1e-4 : (name == "baseline.weight" ? 1 : 2);
    const int64_t rows = slot.shape[0];
    const int64_t columns = slot.size / rows;
    const auto at = [&](int64_t vector, int64_t i) {
      return rows <= columns ? values[(vector * columns) + i] : values[(i * columns) + vector];
    };
    for (int64_t a = 0; a < std::min(rows, columns); ++a) {
      for (int64_t b = 0; b <= a; ++b) {
        double dot = 0;
        for (int64_t i = 0; i < std::max(rows, columns); ++i) dot += at(a, i) * at(b, i);
        ASSERT_NEAR(dot / square, a == b ? 1 : 0, 1e-4);
      }
    }
  }
}

TEST(ActionDecoderTest, BoundsStandForMinusOneAndOneAndAreNeverPassed) {
  const Space space(R"({"kind": "Box", "shape": [3], "dtype": "float32",
                        "low": [10, 0, -3e38], "high": [20, null, 3e38]})");
  const ActionDecoder decoder(space, /*masked=*/false);
  const Table actions(space.columns(), 2);
  decoder.Decode(nullptr, std::vector<float>{0.5, 0.5, 0.5}.data(), actions, 0);
  decoder.Decode(nullptr, std::vector<float>{-7, -7, -7}.data(), actions, 1);
  EXPECT_THAT(actions.column<float>(0), testing::ElementsAre(17.5, 0.5, 0.5, 10, 0, -7));
  EXPECT_THROW(decoder.Decode(nullptr, std::vector<float>{0, NAN, 0}.data(), actions, 0), RunError);
}

// Every number of a sound part is its count.
TEST(SharedMomentsTest, AWriterThatIsKilledLeavesItsPartWhole) {
  const SharedMoments shared(1, 3000);
  const auto filled = [&](double value) {
    Moments moments(shared.features());
    moments.count = moments.peak = value;
    moments.means = moments.squares = std::vector<double>(shared.features(), value);
    return moments;
  };
  double seen = 0;
  const auto look = [&] {
    const Moments moments = shared.Get(SharedMoments::kFirstActor);
    seen = moments.count;
    return moments.means == filled(seen).means && moments.squares == moments.means;
  };
  for (int kills = 0; kills < 20; ++kills) {
    ChildProcess writer([&]() -> int {
      for (auto next = static_cast<int64_t>(seen) + 1;; ++next)
        shared.Set(SharedMoments::kFirstActor, filled(static_cast<double>(next)));
    });
    for (const double until = seen + 50; seen < until;) ASSERT_TRUE(look());
    kill(writer.pid(), SIGKILL);
    writer.Join();
    ASSERT_TRUE(look());
  }
}

}  // namespace

}  // namespace hogpen
