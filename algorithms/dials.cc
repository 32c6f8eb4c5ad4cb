#include "algorithms/dials.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "objectives/schedule.h"

namespace hogpen {

std::optional<double> Dials::At(std::string_view key, int64_t step) const {
  if (const Turned& turned = Of(key); turned.any.load()) return turned.value.load();
  const auto found = std::ranges::find(
      courses_, key, [](const auto& each) -> std::string_view { return each.first; });
  if (found == courses_.end()) return std::nullopt;
  const Course& course = found->second;
  const auto next = course.upper_bound(step);
  if (next == course.begin()) return next->second;
  const auto [since, value] = *std::prev(next);
  if (next == course.end()) return value;
  return Ramp(value, next->second, static_cast<double>(next->first - since), step - since);
}

void Dials::Turn(std::string_view key, double value) const {
  Of(key).value.store(value);
  Of(key).any.store(true);
}

Dials::Turned& Dials::Of(std::string_view key) const {
  const auto* const found = std::ranges::find(kDialKeys, key);
  if (found == kDialKeys.end())
    throw std::logic_error(std::string(key) + " is missing from kDialKeys");
  return turned_[found - kDialKeys.begin()];
}

}  // namespace hogpen
