#include "models/interface/action_decoder.h"

#include <fmt/format.h>

#include <cmath>

#include "common/error.h"
#include "common/spaces/bounds.h"

namespace hogpen {

ActionDecoder::ActionDecoder(const Space& space, bool masked, bool squashed, bool stochastic)
    : space_(space),
      distribution_{.masked = masked, .squashed = squashed, .stochastic = stochastic} {
  std::vector<int64_t> sizes;
  for (const int column : space.order()) {
    const Leaf& leaf = space.leaves()[column];
    distribution_.continuous += static_cast<int32_t>(leaf.low.size());
    sizes.insert(sizes.end(), leaf.sizes.begin(), leaf.sizes.end());
  }
  if (distribution_.SetChoices(sizes)) return;
  throw UsageError(fmt::format(
      "the number of options changes over {} times from one discrete action to the next, in no "
      "pattern that repeats; put those of one size side by side, with an ActionWrapper in "
      "gym.wrappers",
      Distribution::kMaxRuns - 1));
}

void ActionDecoder::Decode(const int32_t* choices, const float* sample, const Table& actions,
                           int64_t row) const {
  for (const int column : space_.order()) {
    const Leaf& leaf = space_.leaves()[column];
    if (leaf.kind != LeafKind::kBox) {
      auto* value = actions.row<int64_t>(column, row);
      for (const int64_t start : leaf.starts) *value++ = start + *choices++;
      continue;
    }
    auto* const values = actions.row<float>(column, row);
    for (size_t i = 0; i < leaf.low.size(); ++i) {
      const float value = *sample++;
      if (!std::isfinite(value)) {
        throw RunError("training diverged (an action is not finite); lower learn.learning_rate");
      }
      values[i] = ToBounds(value, leaf.low[i], leaf.high[i], leaf.scaled[i]);
    }
  }
}

void ActionDecoder::Encode(const Table& actions, int64_t row, int32_t* choices,
                           float* sample) const {
  for (const int column : space_.order()) {
    const Leaf& leaf = space_.leaves()[column];
    if (leaf.kind != LeafKind::kBox) {
      const auto* value = actions.row<int64_t>(column, row);
      for (const int64_t start : leaf.starts) *choices++ = static_cast<int32_t>(*value++ - start);
      continue;
    }
    const auto* const values = actions.row<float>(column, row);
    for (size_t i = 0; i < leaf.low.size(); ++i) {
      const float half = (leaf.high[i] - leaf.low[i]) / 2;
      *sample++ = !leaf.scaled[i] ? values[i]
                  : half > 0      ? (values[i] - leaf.low[i] - half) / half
                                  : 0;
    }
  }
}

}  // namespace hogpen
