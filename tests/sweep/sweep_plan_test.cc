#include "sweep/sweep_plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <numeric>
#include <sstream>

#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "sweep/statistics.h"

namespace hogpen {
namespace {

TEST(SweepPlanTest, EveryShippedPointCanRunWithAGpu) {
  const Machine machine{.cores = 16, .memory_bytes = int64_t{128} << 30, .gpus = {"a GPU"}};
  size_t points = 0;
  for (const auto& entry : std::filesystem::directory_iterator("configs/sweeps")) {
    if (entry.path().extension() != ".yaml") continue;
    const ConfigFile file = ReadConfigFile(entry.path(), {});
    const SweepPlan plan = PlanSweep(file.config, file.sweep, machine);
    for (const PointResult& point : plan.results.points) {
      ASSERT_EQ(point.skipped, "");
      EXPECT_EQ(ToYaml(ParseConfig(point.config, "point")), point.config);
      ++points;
    }
  }
  EXPECT_GT(points, 0);
}

TEST(SweepPlanTest, TheManualListsEveryOption) {
  std::stringstream page;
  page << std::ifstream("docs/sweeps.md").rdbuf();
  EXPECT_THAT(page.str(), testing::HasSubstr(SweepKeysAsMarkdown()));
}

TEST(StatisticsTest, FewValuesGiveTheirRange) {
  EXPECT_FALSE(EstimateMedian({}));
  EXPECT_THAT(*EstimateMedian({5}), testing::FieldsAre(5, 5, 5, 0, 1));
  EXPECT_THAT(*EstimateMedian({9, 1, 2}), testing::FieldsAre(2, 1, 9, 0.75, 3));
}

TEST(StatisticsTest, TheIntervalIsThatOfTheSignTest) {
  std::vector<double> values(20);
  std::iota(values.begin(), values.end(), 1);
  EXPECT_THAT(*EstimateMedian(values),
              testing::FieldsAre(10.5, 6, 15, testing::DoubleNear(0.9586, 1e-4), 20));
}

TEST(StatisticsTest, AnEventThatNeverCameMovesTheMedian) {
  EXPECT_EQ(EstimateMedian({1, 3, INFINITY})->median, 3);
  EXPECT_EQ(EstimateMedian({1, INFINITY})->median, INFINITY);
}

}  // namespace
}  // namespace hogpen
