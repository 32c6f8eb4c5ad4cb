// Plays the seats of a team whose own actors do not: in another team's evaluation, or because it is
// frozen or has finished.
#ifndef HOGPEN_LEARNER_TEAMS_STAND_IN_H_
#define HOGPEN_LEARNER_TEAMS_STAND_IN_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "learner/evaluation/acting_policy.h"
#include "learner/planning/resolve.h"
#include "models/files/safetensors.h"

namespace hogpen {

// Copies the file's weights and normalisers to the online weights and the snapshot, before an
// engine has them. Throws UsageError if they do not fit.
void LoadForPlay(const TensorFile& file, const SharedModel& model);

// It runs on the CPU. One thread uses it at a time.
class StandIn {
 public:
  // Without `weights` it plays at random. `team` outlives it, and `key` is that of the first game.
  StandIn(const Plan& team, const TensorFile* weights, int envs, bool samples, StreamKey key);

  // After each reset and step of the team's `tables`.
  void Act(const StepTables& tables);

 private:
  int slots_;
  SharedModel model_;
  InputNormalizer normalizer_;
  std::unique_ptr<Engine> engine_;
  std::optional<ActingPolicy> policy_;
  RecurrentState state_;
  std::vector<Random> streams_;
  std::vector<int32_t> listed_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_TEAMS_STAND_IN_H_
