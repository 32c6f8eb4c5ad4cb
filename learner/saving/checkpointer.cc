#include "learner/saving/checkpointer.h"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "common/files/output_file.h"
#include "learner/saving/checkpoint.h"
#include "learner/saving/run_files.h"
#include "learner/saving/step_files.h"
#include "models/files/saved_model.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

// Empty if there is no sound file, which the next evaluation then replaces.
std::optional<double> SavedReturn(const fs::path& best) {
  try {
    auto metadata = ReadSafetensors(best).metadata;
    return std::strtod(metadata[metadata.contains("score") ? "score" : "mean_return"].c_str(),
                       nullptr);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<fs::path> ListCheckpoints(const fs::path& folder) {
  return ListStepFiles(folder / kCheckpointFolder);
}

Checkpointer::Checkpointer(const Config& config, fs::path folder, Engine& engine,
                           const Scoreboard& scoreboard, double seconds, ReplayFile* replay)
    : config_(config),
      folder_(std::move(folder)),
      engine_(engine),
      scoreboard_(scoreboard),
      replay_(replay),
      stream_(engine.device().MakeStream()),
      saved_at_(seconds),
      best_return_(SavedReturn(folder_ / kBestFile)) {}

void Checkpointer::Consider(const Evaluation& of_snapshot) {
  // Of equal scores the later has had more training.
  if (best_return_ && of_snapshot.score < *best_return_) return;
  best_return_ = of_snapshot.score;
  engine_.Download(engine_.model().weights(Weights::kSnapshot));
  TensorFile file = ToTensorFile(engine_.model(), Weights::kSnapshot);
  file.metadata["steps"] = fmt::to_string(of_snapshot.steps);
  file.metadata["mean_return"] = fmt::to_string(of_snapshot.mean_return);
  if (config_.eval.by != "return") file.metadata["score"] = fmt::to_string(of_snapshot.score);
  const std::scoped_lock lock(mutex_);
  unsaved_best_ = std::move(file);
}

void Checkpointer::SaveIfDue(double seconds) {
  if (!config_.checkpoint.seconds || seconds < saved_at_ + *config_.checkpoint.seconds) return;
  const double began = Now();
  Save(seconds);
  // A slow disk must not be written without a pause.
  saved_at_ = seconds + (Now() - began);
}

std::unique_lock<std::timed_mutex> Checkpointer::AwaitTurn() {
  std::unique_lock turn(saving_, std::defer_lock);
  const std::chrono::duration<double> patience(config_.deadlines.shutdown);
  // By the system's clock, as ThreadSanitizer does not follow a lock that waits by the steady one.
  if (turn.try_lock_until(std::chrono::system_clock::now() + patience)) return turn;
  throw RunError("the writing of a checkpoint in " + folder_.string() +
                 " is stuck; if it is only slow, raise deadlines.shutdown");
}

void Checkpointer::Save(double seconds) {
  if (config_.checkpoint.keep > 0) {
    const std::unique_lock turn = AwaitTurn();
    const std::unique_ptr<gpu::Scope> scope = stream_->Enter();
    RunState state{.seconds = seconds};
    for (const ActorRecord& record : scoreboard_.all_records()) {
      state.actors.push_back(record.totals());
    }
    for (const auto& [prefix, buffer] : SavedBuffers(engine_.model(), config_.learn)) {
      engine_.Download(buffer);
    }
    MakeFolder(folder_ / kCheckpointFolder);
    WriteSafetensors(folder_ / kCheckpointFolder / StepFileName(state.Sum().steps),
                     ToCheckpoint(engine_.model(), config_.learn, state));
    KeepNewestStepFiles(folder_ / kCheckpointFolder, config_.checkpoint.keep);
  }
  SaveBest();
  // Last, as the weights matter more.
  if (replay_ == nullptr || config_.checkpoint.keep == 0) return;
  const std::unique_lock turn = AwaitTurn();
  replay_->Save();
}

void Checkpointer::SaveBest() {
  const std::unique_lock turn = AwaitTurn();
  std::optional<TensorFile> best;
  {
    const std::scoped_lock lock(mutex_);
    best.swap(unsaved_best_);
  }
  if (best) WriteSafetensors(folder_ / kBestFile, *best);
}

}  // namespace hogpen
