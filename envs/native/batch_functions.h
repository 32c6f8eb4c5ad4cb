// Steps many environments on the host, behind plain functions. A header's library is always
// compiled against the copy of this file that is in the program, so its layout may change freely.
#ifndef HOGPEN_ENVS_NATIVE_BATCH_FUNCTIONS_H_
#define HOGPEN_ENVS_NATIVE_BATCH_FUNCTIONS_H_

#include <cstddef>
#include <cstdint>

#include "common/chance.h"
#include "envs/canvas.h"
#include "envs/native/rules.h"

namespace hogpen {

struct BatchRows {
  StepRows Of(int64_t env, int agents) const {
    return {first.action + (env * action_leaves),
            first.observation + (env * agents * observation_leaves),
            first.mask + (env * agents * mask_bytes),
            first.info + (env * numbers),
            first.outcomes + (env * agents),
            first.statuses + (env * agents)};
  }

  StepRows first;  // The other environments' follow.
  int64_t action_leaves = 0;
  int64_t observation_leaves = 0;
  int64_t mask_bytes = 0;
  int64_t numbers = 0;
  std::byte* states = nullptr;
  int64_t state_bytes = 0;
  Chance* chances = nullptr;
  // As StepGame calls it, for any end.
  void (*keep_last)(void* owner, int slot) = nullptr;
  void* owner = nullptr;
};

// The first two work on the first `count` environments, and stop at a fault, which they return.
struct BatchFunctions {
  const void* rules = nullptr;
  int (*start)(const void* rules, BatchRows rows, int count) = nullptr;
  int (*step)(const void* rules, BatchRows rows, int count) = nullptr;
  void (*draw)(const void* state, Canvas& canvas) = nullptr;
};

// `rules` outlives them.
template <typename Rules>
BatchFunctions BatchFunctionsOf(const Rules& rules) {
  BatchFunctions functions{.rules = &rules};
  functions.start = [](const void* own, BatchRows rows, int count) {
    for (int env = 0; env < count; ++env) {
      const int fault =
          StartGame(*static_cast<const Rules*>(own), rows.states + (env * rows.state_bytes),
                    rows.chances[env], rows.Of(env, Rules::kAgents));
      if (fault != 0) return fault;
    }
    return 0;
  };
  functions.step = [](const void* own, BatchRows rows, int count) {
    for (int env = 0; env < count; ++env) {
      const int fault =
          StepGame(*static_cast<const Rules*>(own), rows.states + (env * rows.state_bytes),
                   rows.chances[env], rows.Of(env, Rules::kAgents), /*any_end=*/true,
                   [&](int agent) { rows.keep_last(rows.owner, (env * Rules::kAgents) + agent); });
      if (fault != 0) return fault;
    }
    return 0;
  };
  return functions;
}

}  // namespace hogpen

#endif  // HOGPEN_ENVS_NATIVE_BATCH_FUNCTIONS_H_
