// Durations from 64 ns to over an hour, each to within 2%, in a fixed space.
#ifndef HOGPEN_ACTORS_TELEMETRY_LATENCY_HISTOGRAM_H_
#define HOGPEN_ACTORS_TELEMETRY_LATENCY_HISTOGRAM_H_

#include <array>
#include <cstdint>

#include "actors/telemetry/tally.h"

namespace hogpen {

// One thread writes it at a time. It may lie in shared memory.
class LatencyHistogram {
 public:
  void Add(double seconds);
  void Merge(const LatencyHistogram& other);

  int64_t count() const;
  // In seconds. Needs a count above 0.
  double Quantile(double share) const;

 private:
  // A bucket is a float's exponent and the first bits of its mantissa: 32 for each doubling.
  static constexpr int kDroppedBits = 18;
  static constexpr int kBuckets = 36 * 32;
  static int BucketOf(float seconds);

  std::array<Tally<int64_t>, kBuckets> counts_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TELEMETRY_LATENCY_HISTOGRAM_H_
