// An actor that steps its environments on the host, for a batch that stays on the GPU.
#ifndef HOGPEN_ACTORS_FEEDING_ACTOR_H_
#define HOGPEN_ACTORS_FEEDING_ACTOR_H_

#include <memory>

#include "actors/task.h"
#include "envs/vector_environment.h"

namespace hogpen {

std::unique_ptr<Actor> MakeFeedingActor(const ActorContext& context, const EnvironmentKind& kind,
                                        const ModelInterface& interface);

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_FEEDING_ACTOR_H_
