#include "envs/finite.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "common/error.h"

namespace hogpen {
namespace {

// Without a branch and in blocks of a fixed size, so that the compiler uses vectors.
bool AllFinite(std::span<const float> values) {
  constexpr size_t kBlock = 16;
  // Adding one to an exponent of all ones carries into the sign's place.
  const auto carry = [](float value) {
    return (std::bit_cast<uint32_t>(value) & 0x7F800000U) + 0x00800000U;
  };
  uint32_t carries = 0;
  for (; values.size() >= kBlock; values = values.subspan(kBlock)) {
    for (size_t i = 0; i < kBlock; ++i) carries |= carry(values[i]);
  }
  for (const float value : values) carries |= carry(value);
  return carries >> 31 == 0;
}

}  // namespace

void RequireFiniteRewards(std::span<const Transition> transitions) {
  for (size_t env = 0; env < transitions.size(); ++env) {
    const auto& [outcome, score] = transitions[env];
    if (std::isfinite(outcome.reward) && std::isfinite(score.value_or(0))) continue;
    throw RunError(fmt::format("environment {} gave a reward that is not finite: {}", env,
                               std::isfinite(outcome.reward) ? *score : outcome.reward));
  }
}

void RequireFiniteObservations(const InputSpec& input, std::span<const std::byte> rows, int first) {
  if (input.type != InputType::kFloat32) return;
  const std::span values(reinterpret_cast<const float*>(rows.data()), rows.size() / sizeof(float));
  if (AllFinite(values)) return;
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  const int64_t index = bad - values.begin();
  const int64_t size = ElementCount(input.shape);
  throw RunError(
      fmt::format("environment {} gave an observation that is not finite: {} at index {}",
                  first + (index / size), *bad, index % size));
}

}  // namespace hogpen
