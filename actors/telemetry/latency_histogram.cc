#include "actors/telemetry/latency_histogram.h"

#include <algorithm>
#include <bit>

namespace hogpen {
namespace {

constexpr auto kShortestBits = std::bit_cast<int32_t>(0x1p-24F);

}  // namespace

int LatencyHistogram::BucketOf(float seconds) {
  const int bits = std::bit_cast<int32_t>(std::max(seconds, 0.0F));
  return std::clamp((bits - kShortestBits) >> kDroppedBits, 0, kBuckets - 1);
}

void LatencyHistogram::Add(double seconds) {
  counts_[BucketOf(static_cast<float>(seconds))].Add(1);
}

void LatencyHistogram::Merge(const LatencyHistogram& other) {
  for (int bucket = 0; bucket < kBuckets; ++bucket)
    counts_[bucket].Add(other.counts_[bucket].get());
}

int64_t LatencyHistogram::count() const {
  int64_t total = 0;
  for (const Tally<int64_t>& count : counts_) total += count.get();
  return total;
}

double LatencyHistogram::Quantile(double share) const {
  double below = share * static_cast<double>(count());
  int bucket = 0;
  for (; bucket < kBuckets - 1; ++bucket) {
    below -= static_cast<double>(counts_[bucket].get());
    if (below <= 0) break;
  }
  const int middle = (bucket << kDroppedBits) + (1 << (kDroppedBits - 1));
  return std::bit_cast<float>(kShortestBits + middle);
}

}  // namespace hogpen
