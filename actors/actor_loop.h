// The life of one actor, the same in every layout that gives it a thread of its own.
#ifndef HOGPEN_ACTORS_ACTOR_LOOP_H_
#define HOGPEN_ACTORS_ACTOR_LOOP_H_

#include <functional>
#include <string>

#include "actors/scoreboard.h"
#include "actors/task.h"

namespace hogpen {

// In ps and in messages.
inline std::string ActorName(int actor) { return "hogpen-actor-" + std::to_string(actor); }

// Sets the actor up, waits for the start, and works until the steps run out or the run stops.
void RunActor(const Task& task, const ActorContext& context);

// Runs `body`, and records anything that it throws as the actor's failure.
void ReportFailure(const Scoreboard& scoreboard, int actor, const std::function<void()>& body);

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_ACTOR_LOOP_H_
