#include "models/action_decoder.h"

#include <fmt/format.h>

#include <cmath>

#include "common/error.h"
#include "common/spaces/bounds.h"

namespace hogpen {

ActionDecoder::ActionDecoder(const Space& space, bool masked, bool squashed)
    : leaves_(space.leaves()), distribution_{.masked = masked, .squashed = squashed} {
  for (const Leaf& leaf : leaves_)
    distribution_.continuous += static_cast<int32_t>(leaf.low.size());
  for (const int64_t size : space.choices()) {
    if (distribution_.AddChoice(static_cast<int32_t>(size))) continue;
    throw UsageError(fmt::format(
        "the number of options changes over {} times from one discrete action to the next; put "
        "those of one size side by side, with an ActionWrapper in gym.wrappers",
        Distribution::kMaxRuns - 1));
  }
}

void ActionDecoder::Decode(const int32_t* choices, const float* sample, const Table& actions,
                           int64_t row) const {
  int column = 0;
  for (const Leaf& leaf : leaves_) {
    if (leaf.kind != LeafKind::kBox) {
      auto* value = actions.row<int64_t>(column++, row);
      for (const int64_t start : leaf.starts) *value++ = start + *choices++;
      continue;
    }
    auto* const values = actions.row<float>(column++, row);
    for (size_t i = 0; i < leaf.low.size(); ++i) {
      const float value = *sample++;
      if (!std::isfinite(value)) {
        throw RunError("training diverged (an action is not finite); lower learn.learning_rate");
      }
      values[i] = ToBounds(value, leaf.low[i], leaf.high[i]);
    }
  }
}

}  // namespace hogpen
