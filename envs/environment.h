// One simulated world with discrete actions. One thread uses an instance at a time.
#ifndef HOGPEN_ENVS_ENVIRONMENT_H_
#define HOGPEN_ENVS_ENVIRONMENT_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "common/random.h"
#include "models/architecture.h"

namespace hogpen {

struct Outcome {
  float reward = 0;
  bool terminated = false;  // The world ended: nothing follows. Wins if both are set.
  bool truncated = false;   // A time limit cut the episode short: its future still has value.

  bool ended() const { return terminated || truncated; }
};

class Environment {
 public:
  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  virtual ~Environment() = default;

  // Starts an episode. All chance comes from `random`.
  virtual void Reset(Random& random) = 0;
  // Needs an episode that has not ended. Every episode ends within a bounded number of steps.
  virtual Outcome Step(int action, Random& random) = 0;
  // Writes all of one observation.
  virtual void Observe(std::span<std::byte> observation) const = 0;
};

struct EnvironmentKind {
  InputSpec observation;
  int actions = 0;
  std::function<std::unique_ptr<Environment>()> make;
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_ENVIRONMENT_H_
