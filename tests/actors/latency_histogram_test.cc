#include "actors/telemetry/latency_histogram.h"

#include <gtest/gtest.h>

namespace hogpen {
namespace {

TEST(LatencyHistogramTest, QuantilesAreWithinTwoPercentAtEveryScale) {
  for (const double unit : {1e-8, 3e-6, 1.0}) {
    LatencyHistogram odd;
    LatencyHistogram even;
    for (int i = 1; i <= 1000; ++i) (i % 2 == 1 ? odd : even).Add(i * unit);
    odd.Merge(even);
    EXPECT_EQ(odd.count(), 1000);
    EXPECT_NEAR(odd.Quantile(0.5) / unit, 500, 10);
    EXPECT_NEAR(odd.Quantile(0.99) / unit, 990, 20);
  }
}

TEST(LatencyHistogramTest, DurationsOutOfRangeAreStillCounted) {
  LatencyHistogram histogram;
  for (const double seconds : {-1.0, 0.0, 1e9}) histogram.Add(seconds);
  EXPECT_LT(histogram.Quantile(0.5), 1e-7);
  EXPECT_GT(histogram.Quantile(1), 3600);
}

}  // namespace
}  // namespace hogpen
