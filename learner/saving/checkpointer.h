// Decides when a run is saved, and which checkpoints stay.
#ifndef HOGPEN_LEARNER_SAVING_CHECKPOINTER_H_
#define HOGPEN_LEARNER_SAVING_CHECKPOINTER_H_

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/telemetry/scoreboard.h"
#include "common/config/config.h"
#include "engines/engine.h"
#include "learner/evaluation/evaluator.h"
#include "learner/saving/replay_file.h"
#include "models/files/safetensors.h"

namespace hogpen {

// The checkpoints in a run's folder, newest first.
std::vector<std::filesystem::path> ListCheckpoints(const std::filesystem::path& folder);

// One thread at a time calls SaveIfDue, and one at a time calls Consider. Any may call the rest.
class Checkpointer {
 public:
  // `seconds` is the run's age so far. `replay` is saved too, unless it is null.
  Checkpointer(const Config& config, std::filesystem::path folder, Engine& engine,
               const Scoreboard& scoreboard, double seconds, ReplayFile* replay = nullptr);

  // Keeps the snapshot for the next save, if it has the best score so far.
  void Consider(const Evaluation& of_snapshot);

  // Actors may go on meanwhile. Both throw RunError if a file cannot be written.
  void SaveIfDue(double seconds);
  void Save(double seconds);

  void SaveBest();

 private:
  std::unique_lock<std::timed_mutex> AwaitTurn();

  const Config& config_;
  std::filesystem::path folder_;
  Engine& engine_;
  const Scoreboard& scoreboard_;
  ReplayFile* replay_;
  std::unique_ptr<gpu::Stream> stream_;
  double saved_at_;
  std::optional<double> best_return_;

  std::timed_mutex saving_;  // Held while files are written.
  std::mutex mutex_;         // Guards unsaved_best_.
  std::optional<TensorFile> unsaved_best_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SAVING_CHECKPOINTER_H_
