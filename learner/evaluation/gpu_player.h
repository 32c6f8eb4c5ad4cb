// Plays greedy games in environments that are on the GPU, where the model is. They are the games
// that the host would play with the same keys.
#ifndef HOGPEN_LEARNER_EVALUATION_GPU_PLAYER_H_
#define HOGPEN_LEARNER_EVALUATION_GPU_PLAYER_H_

#include <memory>

#include "actors/telemetry/timeline.h"
#include "common/config/config.h"
#include "engines/engine.h"
#include "envs/vector_environment.h"
#include "learner/evaluation/game_player.h"
#include "models/interface/model_interface.h"

namespace hogpen {

// For a run whose environments are Placement::kPlayedOnGpu.
std::unique_ptr<GamePlayer> MakeGpuPlayer(const EnvironmentKind& kind,
                                          const ModelInterface& interface, Engine& engine,
                                          const EvalSettings& eval, Track track);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_EVALUATION_GPU_PLAYER_H_
