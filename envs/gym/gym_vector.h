// A vector whose environments live in a Python worker of its own, or in one each.
#ifndef HOGPEN_ENVS_GYM_GYM_VECTOR_H_
#define HOGPEN_ENVS_GYM_GYM_VECTOR_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/worker/python_worker.h"
#include "envs/vector_environment.h"

namespace hogpen {

// What is the same for every vector of one environment.
struct GymRecipe {
  PythonWorker::Launch launch;
  std::string setup;       // A JSON object, for the worker.
  EnvironmentKind spaces;  // Without `make`.
  bool alone = false;      // Whether each environment needs a process of its own.
};

// All of an environment's agents, or one team of them.
struct GymTeam {
  const GymRecipe& recipe;
  VectorSpec spec;
};

// The first team's spec says which environments it has. An agent that is in none of the `teams`
// takes some legal action.
std::unique_ptr<TeamVector> MakeGymVector(const std::vector<GymTeam>& teams);

// Asks a worker that is Ready() for its picture.
std::optional<Picture> DrawInWorker(PythonWorker& worker);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_GYM_GYM_VECTOR_H_
