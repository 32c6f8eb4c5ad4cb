// How an algorithm presents itself: what it can learn, its settings, and how to build its program.
// It knows nothing of engines, layouts or devices.
#ifndef HOGPEN_ALGORITHMS_ALGORITHM_H_
#define HOGPEN_ALGORITHMS_ALGORITHM_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "algorithms/dials.h"
#include "algorithms/workload.h"
#include "engines/program.h"
#include "objectives/schedule.h"

namespace hogpen {

// A configuration key that only the algorithms which list it have.
struct Hyperparameter {
  enum Kind : uint8_t { kReal, kCount, kFlag };

  const char* key = "";
  std::optional<double> initial;
  const char* help = "";
  double low = 0;
  double high = 1;
  Kind kind = kReal;
  const char* unset = nullptr;  // The word for no value, "auto" or "none", if it may have none.
  // For a flag: if it is on, the loss depends on the rewards' scale, so they are not normalised.
  bool fixes_reward_unit = false;
};

// The values that a configuration gives, by key. A hyperparameter that is missing has its
// `initial`.
using HyperparameterValues = std::map<std::string, std::optional<double>>;

inline std::optional<double> ValueIn(const Hyperparameter& setting,
                                     const HyperparameterValues& values) {
  const auto found = values.find(setting.key);
  return found == values.end() ? setting.initial : found->second;
}

// All that a program is built from.
struct Problem {
  std::optional<double> Find(const Hyperparameter& setting) const {
    return ValueIn(setting, settings);
  }
  double operator[](const Hyperparameter& setting) const { return Find(setting).value(); }
  // For a key among kDialKeys. `unset` stands in if the setting has no value.
  Dial DialOf(const Hyperparameter& setting, double unset = 0) const {
    return [dials = dials, key = setting.key, first = Find(setting).value_or(unset)](int64_t step) {
      return dials ? dials->At(key, step).value_or(first) : first;
    };
  }

  Architecture model;  // With the algorithm's heads.
  Distribution policy;
  HyperparameterValues settings;
  Schedule schedule;
  int64_t random_steps = 0;  // With a replay: the steps of random actions that begin the run.
  int bins = 1;              // Of each of its values: see Estimate.
  // A batch that begins before `taught_steps` has a teacher's actions. In so many steps after
  // those, only the value is to be learned.
  int64_t taught_steps = 0;
  int64_t value_steps = 0;
  // Whether acting overlaps training, so that a batch is collected with weights that have not yet
  // learned from the batch before it.
  bool one_batch_behind = false;
  std::shared_ptr<const Dials> dials;  // Null where nothing will be run.
};

struct SizedPreset {
  const char* name = "";
  bool needs_gpu = false;
  // A simulator on a GPU has steps to spare, so with fewer inputs a quicker model learns sooner.
  int64_t least_simulated_inputs = 0;
};

struct Algorithm {
  enum Actions : uint8_t {
    kAny,        // Any action space. The model gives a stochastic policy and a state's value.
    kOneChoice,  // One discrete action. The model gives an action value for each option.
    kBounded,    // Continuous actions with both bounds, through tanh.
  };

  const char* name = "";
  Actions actions = kAny;
  bool replays = false;
  bool stochastic = true;  // As in Distribution.
  // Whether the loss keeps the policy near the one that collected the steps, as PPO's does. A
  // user's module is then trained without dropout, and the learning rate needs no warm-up.
  bool proximal = false;
  // The presets for observations that are no image. A run takes the first that it can afford.
  std::vector<SizedPreset> vector_models = {{"mlp"}};
  // The same for an observation that is one large image.
  std::vector<SizedPreset> large_image_models = {{"atari"}};
  // The default of learn.bins, for observations with an image of at least that side.
  int bins = 1;
  int least_binned_side = 0;
  const char* exploration = "";  // The key that advice names for more exploration.
  std::vector<Hyperparameter> hyperparameters;
  // Its defaults for keys that all algorithms have, as YAML.
  Defaults defaults;
  // Optional: others that replace those for some workloads. See kSuitedKeys in keys/.
  std::optional<SuitedDefaults> (*suit)(const Workload& workload) = nullptr;

  std::vector<Head> (*heads)(const Distribution& policy) = nullptr;
  // The problem's model may be one that an earlier run saved, and so already have the algorithm's
  // own parameters, such as critics. Throws UsageError if the algorithm cannot train the model.
  Program (*build)(const Problem& problem) = nullptr;
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_ALGORITHM_H_
