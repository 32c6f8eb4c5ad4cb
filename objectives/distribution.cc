#include "objectives/distribution.h"

#include <algorithm>
#include <span>
#include <vector>

namespace hogpen {
namespace {

using Run = Distribution::Run;
using Block = Distribution::Block;

// The pattern at the start of `runs` whose repeats cover the most, or else the first run alone.
Block FirstBlock(std::span<const Run> runs) {
  const auto same = [](Run a, Run b) { return a.count == b.count && a.size == b.size; };
  Block best{.runs = 1, .times = 1};
  for (int period = 2; period <= Distribution::kMaxRuns && period < std::ssize(runs); ++period) {
    const auto repeated = std::ranges::mismatch(runs, runs.subspan(period), same).in1;
    const int times = 1 + (static_cast<int>(repeated - runs.begin()) / period);
    // A short pattern that ends soon is not worth one of the few blocks.
    if (times > 1 && period * times > std::max(Distribution::kMaxRuns / 4, best.runs * best.times))
      best = {.runs = period, .times = times};
  }
  return best;
}

}  // namespace

bool Distribution::SetChoices(const int64_t* sizes, int count) {
  std::vector<Run> all;
  for (const int64_t size : std::span(sizes, count)) {
    if (all.empty() || all.back().size != size) all.push_back({0, static_cast<int32_t>(size)});
    ++all.back().count;
    logits += all.back().size;
  }
  choices = count;
  int32_t stored = 0;
  for (std::span<const Run> rest = all; !rest.empty();) {
    const Block block = all.size() <= kMaxRuns ? Block{.runs = 1, .times = 1} : FirstBlock(rest);
    const bool joins = block.times == 1 && block_count > 0 && blocks[block_count - 1].times == 1;
    if (stored + block.runs > kMaxRuns || (!joins && block_count == kMaxBlocks)) return false;
    if (!joins) blocks[block_count++] = {stored, 0, block.times};
    blocks[block_count - 1].runs += block.runs;
    std::ranges::copy(rest.first(block.runs), runs.begin() + stored);
    stored += block.runs;
    rest = rest.subspan(static_cast<size_t>(block.runs) * block.times);
  }
  return true;
}

}  // namespace hogpen
