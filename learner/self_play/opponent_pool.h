// The past versions of a policy that self-play keeps. Any thread may call anything.
#ifndef HOGPEN_LEARNER_SELF_PLAY_OPPONENT_POOL_H_
#define HOGPEN_LEARNER_SELF_PLAY_OPPONENT_POOL_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "models/shared/shared_model.h"

namespace hogpen {

class OpponentPool {
 public:
  // By the run's steps when each was taken.
  using Versions = std::map<int64_t, std::shared_ptr<const std::vector<float>>>;

  // Takes up those that a run's folder holds, and notes each that it passes over. Without a folder
  // the pool lasts for this launch. `model` outlives it.
  OpponentPool(const SharedModel& model, int size,
               const std::optional<std::filesystem::path>& run_folder,
               std::vector<std::string>& notes);

  Versions versions() const;
  // Adds and saves the model's online weights as the host has them, and drops the oldest beyond the
  // pool's size.
  void Add(int64_t steps);

 private:
  const SharedModel& model_;
  size_t size_;
  std::optional<std::filesystem::path> folder_;
  mutable std::mutex mutex_;  // Guards versions_.
  Versions versions_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SELF_PLAY_OPPONENT_POOL_H_
