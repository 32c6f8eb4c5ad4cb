// The run's steps that a rollout takes.
#ifndef HOGPEN_ACTORS_TURN_H_
#define HOGPEN_ACTORS_TURN_H_

#include <cstdint>

#include "actors/task.h"

namespace hogpen {

// Environment n's step t is number first + t * stride + offset + n.
struct Turn {
  Turn() = default;
  // Of `envs` environments in all.
  Turn(const ActorContext& context, int64_t first, int64_t envs, int64_t offset)
      : first(first),
        stride(envs),
        offset(offset),
        any(context.Allowed(first, 1) > 0),
        whole(context.Allowed(first + (envs * context.config.learn.rollout) - 1, 1) > 0) {}

  Turn Next(const ActorContext& context) const {
    return {context, first + (stride * context.config.learn.rollout), stride, offset};
  }

  int64_t first = 0;
  int64_t stride = 0;
  int64_t offset = 0;
  bool any = false;  // Whether there are steps left at all.
  // Whether stop.steps leaves room for all of the batch, which is then trained on.
  bool whole = false;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TURN_H_
