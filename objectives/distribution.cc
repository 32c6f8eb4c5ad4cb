#include "objectives/distribution.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace hogpen {
namespace {

// Consecutive choices of one size.
struct Stretch {
  bool operator==(const Stretch&) const = default;

  int32_t count = 0;
  int32_t size = 0;
};

// Consecutive stretches that come so many times, as for each cell of a grid.
struct Pattern {
  int length = 1;
  int times = 1;
};

// The pattern at the start whose repeats cover the most, or else the first stretch alone.
Pattern FirstPattern(std::span<const Stretch> all) {
  Pattern best;
  for (int length = 2; length <= Distribution::kMaxRuns && length < std::ssize(all); ++length) {
    const auto repeated = std::ranges::mismatch(all, all.subspan(length)).in1;
    const int times = 1 + (static_cast<int>(repeated - all.begin()) / length);
    if (times > 1 && length * times > best.length * best.times) best = {length, times};
  }
  return best;
}

}  // namespace

void Distribution::DrawAny(const uint8_t* mask, Chance& chance, int32_t* chosen,
                           float* sample) const {
  for (const auto& [options, own] : runs) {
    const int size = options.count / own.count;
    for (int i = 0; i < own.count * own.times; ++i) {
      const int first = options.first + (i / own.count * options.stride) + (i % own.count * size);
      int32_t& choice = chosen[own.first + (i / own.count * own.stride) + (i % own.count)] = 0;
      const auto legal = [&](int option) { return !masked || mask[first + option] != 0; };
      int count = 0;
      for (int option = 0; option < size; ++option) count += legal(option) ? 1 : 0;
      const float draw = chance.Uniform() * static_cast<float>(count);
      for (int option = 0, before = 0; option < size; ++option) {
        if (legal(option) && static_cast<float>(before++) <= draw) choice = option;
      }
    }
  }
  for (int i = 0; i < continuous; ++i)
    sample[i] = squashed ? std::tanh(chance.Normal()) : chance.Normal();
}

bool Distribution::SetChoices(std::span<const int64_t> sizes) {
  std::vector<Stretch> all;
  for (const int64_t size : sizes) {
    if (all.empty() || all.back().size != size) all.push_back({0, static_cast<int32_t>(size)});
    ++all.back().count;
  }
  for (std::span<const Stretch> rest = all; !rest.empty() && runs.size() <= kMaxRuns;) {
    const auto [length, times] = FirstPattern(rest);
    int32_t own_logits = 0;
    int32_t own_choices = 0;
    for (const auto [count, size] : rest.first(length)) {
      runs.push_back(
          {{logits + own_logits, count * size, times}, {choices + own_choices, count, times}});
      own_logits += count * size;
      own_choices += count;
    }
    for (Run& run : std::span(runs).last(length)) {
      run.logits.stride = own_logits;
      run.choices.stride = own_choices;
    }
    logits += times * own_logits;
    choices += times * own_choices;
    rest = rest.subspan(static_cast<size_t>(length) * times);
  }
  return runs.size() <= kMaxRuns;
}

}  // namespace hogpen
