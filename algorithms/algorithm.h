// How an algorithm presents itself: what it can learn, its settings, and how to build its program.
// It knows nothing of engines, layouts or devices.
#ifndef HOGPEN_ALGORITHMS_ALGORITHM_H_
#define HOGPEN_ALGORITHMS_ALGORITHM_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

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
  const char* unset = nullptr;  // "auto" or "none", if it may be without a value.
  // Whether turning it on makes the rewards' own unit matter, so that they are not normalised.
  bool fixes_reward_unit = false;
};

// By their keys. One that is missing has its initial value.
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

  Architecture model;  // With the algorithm's heads.
  Distribution policy;
  HyperparameterValues settings;
  Schedule schedule;
  int64_t random_steps = 0;  // With a replay, the run begins with so many at random.
  // Whether each batch is played with the weights from before the last batch was learned from.
  bool one_batch_behind = false;
};

struct Algorithm {
  enum Actions : uint8_t {
    kAny,        // It has a stochastic policy and a state's value.
    kOneChoice,  // Its outputs are the values of the options.
    kBounded,    // Continuous actions with both bounds, through tanh.
  };

  const char* name = "";
  Actions actions = kAny;
  bool replays = false;
  bool stochastic = true;  // As in Distribution.
  // Whether its loss holds the policy near the one that acted. A module is then trained as it acts,
  // without dropout, and the first updates need no warm-up.
  bool proximal = false;
  const char* vector_model = "mlp";  // The preset for observations that are no image.
  const char* exploration = "";      // The key to raise for more of it.
  std::vector<Hyperparameter> hyperparameters;
  // Its defaults for keys that all algorithms have, as YAML.
  std::vector<std::pair<std::string, std::string>> defaults;

  std::vector<Head> (*heads)(const Distribution& policy) = nullptr;
  // Its own model may come back as the problem's. Throws UsageError if it cannot train that.
  Program (*build)(const Problem& problem) = nullptr;
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_ALGORITHM_H_
