// From a played batch to its targets and advantages, with the episodes that ended in it.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ASSESSMENT_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ASSESSMENT_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/turn.h"
#include "objectives/scaling.h"

namespace hogpen::fused {

// What an environment carries from turn to turn.
struct RunningEpisode {
  double discounted = 0;
  double score = 0;
  int64_t length = 0;
};

struct Assessment : TurnView {
  int64_t warps() const { return (batch.envs + 31) / 32; }
  HOGPEN_ANY_DEVICE bool changes_advantages() const { return normalize_advantages || weighted; }

  double gamma = 1;
  bool normalize_rewards = false;
  bool normalize_advantages = false;
  bool weighted = false;  // Whether the batch has been through Reassess.
  int threshold_at = -1;  // In the bytes of a loss that has one.

  RunningEpisode* running = nullptr;
  // These two are null if the host counts the episodes.
  Episode* ended = nullptr;       // For each row that ended one.
  int* ends = nullptr;            // For each step, how many did. It starts as zeros.
  StepSums* step_sums = nullptr;  // These two have one for each warp.
  AdvantageSums* advantage_sums = nullptr;
};

// Some rows of a batch that older weights played, with the outputs that the model has for them now.
struct Reassessment {
  BatchView batch;
  Distribution policy;
  int64_t first = 0;
  int count = 0;
  const float* outputs = nullptr;
  int columns = 0;
};

// Replaces their values and log-probabilities, and gives them importance weights. The values that
// truncations gave stay as they were.
void Reassess(const Reassessment& reassessment, cudaStream_t stream);
// Also begins the turn's figures.
void Assess(const Assessment& assessment, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ASSESSMENT_H_
