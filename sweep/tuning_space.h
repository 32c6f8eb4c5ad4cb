// The settings that tuning may change, and the steps that it takes between their values.
#ifndef HOGPEN_SWEEP_TUNING_SPACE_H_
#define HOGPEN_SWEEP_TUNING_SPACE_H_

#include <map>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/machine/machine.h"

namespace hogpen {

// A value, as YAML, for each key that is being tuned.
using Candidate = std::map<std::string, std::string>;

class TuningSpace {
 public:
  // `resolved` is the configuration to start from.
  TuningSpace(const Config& resolved, const Machine& machine, bool may_change_learning);

  const Candidate& start() const { return start_; }
  // Keys that affect learning, and so are not tuned.
  const std::vector<std::string>& held() const { return held_; }

  // Those that differ in one setting, the likeliest gains first. Some may be unable to run.
  std::vector<Candidate> Neighbours(const Candidate& from) const;

  // How a change of `key` alters what is learned; empty if it does not.
  std::string EffectOnLearning(const std::string& key) const;

 private:
  bool learns_;
  bool one_batch_;  // Whether any number of actors learns the same.
  int cores_;
  int most_actors_;        // On a GPU, actors are also requests in flight.
  std::string batch_key_;  // Empty where the batch defines the workload.
  Candidate start_;
  std::vector<std::string> held_;
};

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_TUNING_SPACE_H_
