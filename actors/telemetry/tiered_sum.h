// A running sum whose later differences stay accurate, however large a term it has had.
#ifndef HOGPEN_ACTORS_TELEMETRY_TIERED_SUM_H_
#define HOGPEN_ACTORS_TELEMETRY_TIERED_SUM_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "actors/telemetry/tally.h"

namespace hogpen {

// Terms are added up apart by their size, so one of 1e30 does not swallow the 1s that follow.
struct TieredSum {
  static constexpr int kTiers = 12;

  // Each tier spans 16 powers of two, from 2^-72.
  static int TierOf(double term) {
    const int exponent = static_cast<int>((std::bit_cast<uint64_t>(term) >> 52) & 0x7FF) - 1023;
    return std::clamp((exponent + 72) / 16, 0, kTiers - 1);
  }

  void Add(double term) { tiers[TierOf(term)] += term; }

  // The sum of the terms that `earlier` did not have yet.
  double Since(const TieredSum& earlier) const {
    double sum = 0;
    for (int i = 0; i < kTiers; ++i) sum += tiers[i] - earlier.tiers[i];
    return sum;
  }

  TieredSum& operator+=(const TieredSum& other) {
    for (int i = 0; i < kTiers; ++i) tiers[i] += other.tiers[i];
    return *this;
  }
  bool operator==(const TieredSum&) const = default;

  std::array<double, kTiers> tiers{};
};

// The same, with one writer and any number of readers.
class TieredTally {
 public:
  TieredSum get() const {
    TieredSum sum;
    std::ranges::transform(tiers_, sum.tiers.begin(), &Tally<double>::get);
    return sum;
  }
  void Set(const TieredSum& sum) {
    for (int i = 0; i < TieredSum::kTiers; ++i) tiers_[i].Set(sum.tiers[i]);
  }
  void Add(double term) { tiers_[TieredSum::TierOf(term)].Add(term); }

 private:
  std::array<Tally<double>, TieredSum::kTiers> tiers_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TELEMETRY_TIERED_SUM_H_
