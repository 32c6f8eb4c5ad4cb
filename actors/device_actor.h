// The one actor of a run whose environments are on the GPU. It only keeps the GPU at work.
#ifndef HOGPEN_ACTORS_DEVICE_ACTOR_H_
#define HOGPEN_ACTORS_DEVICE_ACTOR_H_

#include <memory>

#include "actors/task.h"
#include "envs/vector_environment.h"

namespace hogpen {

std::unique_ptr<Actor> MakeDeviceActor(const ActorContext& context, const EnvironmentKind& kind,
                                       const ModelInterface& interface);

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_DEVICE_ACTOR_H_
