#include "actors/telemetry/info_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

namespace hogpen {

int InfoLog::PlaceOf(const InfoNumber& number) {
  const int named = named_.load(std::memory_order_relaxed);
  int place = 0;
  while (place < named && entries_[place].name != number.name) ++place;
  if (place < named || place == InfoNumber::kMost) return place;
  entries_[place].name = number.name;
  named_.store(named + 1, std::memory_order_release);  // Pairs with the acquire in AddTo.
  return place;
}

void InfoLog::Add(std::span<const InfoNumber> numbers, std::vector<int>& places) {
  for (size_t i = 0; i < numbers.size(); ++i) {
    const InfoNumber& number = numbers[i];
    if (i == places.size()) {
      places.push_back(PlaceOf(number));
      if (places[i] == InfoNumber::kMost && std::ranges::count(places, InfoNumber::kMost) == 1) {
        fmt::print(stderr, "hogpen: a run logs {} names of info, so not \"{}\" or any later one\n",
                   InfoNumber::kMost, number.name.data());
      }
    }
    if (places[i] == InfoNumber::kMost) continue;
    Entry& entry = entries_[places[i]];
    entry.sum.Add(number.sum);
    entry.count.Add(number.count);
    entry.final_sum.Add(number.final_sum);
    entry.final_count.Add(number.final_count);
  }
}

void InfoLog::AddTo(InfoTotals& totals) const {
  for (const Entry& entry : std::span(entries_).first(named_.load(std::memory_order_acquire))) {
    InfoSums& sums = totals[entry.name.data()];
    sums.sum += entry.sum.get();
    sums.count += entry.count.get();
    sums.final_sum += entry.final_sum.get();
    sums.final_count += entry.final_count.get();
  }
}

}  // namespace hogpen
