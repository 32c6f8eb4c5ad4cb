// An actor that only acts, and leaves its steps in the replay.
#ifndef HOGPEN_ACTORS_REPLAY_ACTOR_H_
#define HOGPEN_ACTORS_REPLAY_ACTOR_H_

#include <memory>

#include "actors/task.h"
#include "algorithms/replay_algorithm.h"
#include "envs/vector_environment.h"

namespace hogpen {

// All four outlive it.
std::unique_ptr<Actor> MakeReplayActor(const ActorContext& context, const EnvironmentKind& kind,
                                       const ModelInterface& interface,
                                       const ReplayAlgorithm& algorithm);

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_REPLAY_ACTOR_H_
