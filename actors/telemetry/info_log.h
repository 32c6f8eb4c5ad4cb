// The running sums of the numbers in an actor's environments' info, by name.
#ifndef HOGPEN_ACTORS_TELEMETRY_INFO_LOG_H_
#define HOGPEN_ACTORS_TELEMETRY_INFO_LOG_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "actors/telemetry/tally.h"
#include "actors/telemetry/tiered_sum.h"
#include "envs/vector_environment.h"

namespace hogpen {

struct InfoSums {
  TieredSum sum;
  double count = 0;
  TieredSum final_sum;  // These two are over the last steps of episodes.
  double final_count = 0;

  InfoSums& operator+=(const InfoSums& other) {
    sum += other.sum;
    count += other.count;
    final_sum += other.final_sum;
    final_count += other.final_count;
    return *this;
  }
};

using InfoTotals = std::map<std::string, InfoSums>;

// It has one writer and any number of readers. Names that find no room are left out.
class InfoLog {
 public:
  // `places` belongs to the vector that gave the numbers, and starts empty.
  void Add(std::span<const InfoNumber> numbers, std::vector<int>& places);
  void AddTo(InfoTotals& totals) const;

 private:
  struct Entry {
    decltype(InfoNumber::name) name{};
    TieredTally sum;
    Tally<double> count;
    TieredTally final_sum;
    Tally<double> final_count;
  };

  // InfoNumber::kMost if there is no room.
  int PlaceOf(const InfoNumber& number);

  std::atomic<int> named_{0};
  std::array<Entry, InfoNumber::kMost> entries_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TELEMETRY_INFO_LOG_H_
