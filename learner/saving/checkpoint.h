// All that a run needs to go on, as one safetensors file. docs/checkpoints.md gives the format.
#ifndef HOGPEN_LEARNER_SAVING_CHECKPOINT_H_
#define HOGPEN_LEARNER_SAVING_CHECKPOINT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "actors/telemetry/scoreboard.h"
#include "common/config/config.h"
#include "models/files/safetensors.h"
#include "models/shared/shared_model.h"

namespace hogpen {

// Of all ranks together.
inline constexpr int kMaxActors = 8192;

struct RunState {
  double seconds = 0;
  std::vector<Totals> actors;

  Totals Sum() const;
  bool operator==(const RunState&) const = default;
};

// The buffers of `model` that a run with these settings uses, by the prefix of their tensors.
std::vector<std::pair<std::string, std::span<float>>> SavedBuffers(const SharedModel& model,
                                                                   const LearnSettings& settings);
int SavedBufferCount(const LearnSettings& settings);

// Throws RunError if a value is not finite.
TensorFile ToCheckpoint(const SharedModel& model, const LearnSettings& settings,
                        const RunState& state);

// Throws UsageError if `file` is not a checkpoint.
RunState StateOf(const TensorFile& file);

// Copies into `model`, before any engine is made, and returns a note for each thing that `file`
// lacks. Throws UsageError if it is of another model.
std::vector<std::string> RestoreModel(const TensorFile& file, const LearnSettings& settings,
                                      const SharedModel& model);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SAVING_CHECKPOINT_H_
