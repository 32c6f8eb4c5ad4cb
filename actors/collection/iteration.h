// The run's steps that one pass of the loop takes.
#ifndef HOGPEN_ACTORS_COLLECTION_ITERATION_H_
#define HOGPEN_ACTORS_COLLECTION_ITERATION_H_

#include <cstdint>

#include "actors/tasks/task.h"

namespace hogpen {

// Slot n's step t is number first + t * stride + offset + n.
struct Iteration {
  Iteration() = default;
  // Of `slots` in all.
  Iteration(const ActorContext& context, int64_t first, int64_t slots, int64_t offset)
      : first(first),
        stride(slots),
        offset(offset),
        any(context.Allowed(first, 1) > 0),
        whole(context.plan.in_team ||
              context.Allowed(first + (slots * context.loop->batch.steps) - 1, 1) > 0) {}

  Iteration Next(const ActorContext& context) const {
    return {context, first + (stride * context.loop->batch.steps), stride, offset};
  }

  int64_t first = 0;
  int64_t stride = 0;
  int64_t offset = 0;
  bool any = false;  // Whether there are steps left at all.
  // Whether stop.steps leaves room for all of it. Otherwise a rollout is not trained on.
  bool whole = false;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_COLLECTION_ITERATION_H_
