// What a model would be fed by a configuration's environment, before there is a model.
#ifndef HOGPEN_LEARNER_PLANNING_EXAMPLE_INPUTS_H_
#define HOGPEN_LEARNER_PLANNING_EXAMPLE_INPUTS_H_

#include <string>
#include <vector>

#include "common/config/config.h"
#include "envs/vector_environment.h"
#include "models/interface/model_interface.h"

namespace hogpen {

struct ExampleInputs {
  // Plays a few random steps. Throws UsageError or RunError, as a run's start would.
  explicit ExampleInputs(Config config);

  EnvironmentKind environment;
  ModelInterface interface;
  std::vector<std::vector<float>> rows;  // Scaled, and not normalised.
  std::vector<std::string> info;         // The names of the numbers that its steps had.

 private:
  ExampleInputs(Config& config, EnvironmentKind kind);
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_EXAMPLE_INPUTS_H_
