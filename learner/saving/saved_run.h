// The policy in a run's folder, ready to play on this machine. The folder is only read.
#ifndef HOGPEN_LEARNER_SAVING_SAVED_RUN_H_
#define HOGPEN_LEARNER_SAVING_SAVED_RUN_H_

#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engines/engine.h"
#include "learner/evaluation/player.h"
#include "learner/planning/resolve.h"
#include "learner/self_play/opponent_pool.h"

namespace hogpen {

struct SavedRunSpec {
  std::filesystem::path folder;
  std::vector<std::string> overrides;
  // With neither of these: the final weights, or else the newest checkpoint.
  std::optional<std::string> weights;
  bool best = false;
  bool sample = false;  // Draw actions from the policy.
};

// One policy of a run.
class SavedPolicy {
 public:
  // Throws UsageError if the weights do not fit the model.
  SavedPolicy(Plan plan, const SavedRunSpec& spec);

  const Plan& plan() const { return plan_; }
  const std::filesystem::path& weights() const { return weights_; }

  // The games of the final evaluation. `on_progress` is called at each step.
  Games Play(const std::function<void(const GamesProgress&)>& on_progress);
  // Plays the first of those games and returns its score. `watch` can draw it before each step.
  double PlayOne(const std::function<void(VectorEnvironment&)>& watch);

 private:
  Plan plan_;
  std::filesystem::path weights_;
  bool sample_;
  SharedModel model_;
  std::optional<OpponentPool> pool_;
  std::unique_ptr<Engine> engine_;
};

// The run's policy, or that of each team which is to be scored. It forks, so call it before
// starting any thread. Throws UsageError if the folder holds no run of task learn.
std::deque<SavedPolicy> OpenRun(const SavedRunSpec& spec);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SAVING_SAVED_RUN_H_
