// From a played batch to the scale of its rewards, the episodes that ended in it, and its targets
// and advantages. With several ranks, they gather their sums between these calls.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ADVANTAGES_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ADVANTAGES_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/iteration.h"

namespace hogpen::fused {

// What a slot carries from one iteration to the next.
struct RunningEpisode {
  RunningReturn discounted;
  double score = 0;
  int64_t length = 0;
};

struct Preparation : IterationView {
  // For each rank.
  HOGPEN_ANY_DEVICE int warps() const { return (share.most + 31) / 32; }

  double gamma = 1;
  RewardSample reward_sample = RewardSample::kReturns;
  bool replays = false;
  bool normalizes_rewards = false;
  bool standardizes_advantages = false;
  bool corrected = false;  // Whether Program::reassess has run.
  RunningEpisode* running = nullptr;
  // These two are null if the host counts the episodes.
  Episode* ended = nullptr;       // For each row that ended one.
  int* ends = nullptr;            // For each step, how many did. It starts as zeros.
  StepSums* step_sums = nullptr;  // These two have warps() for each rank.
  AdvantageSums* advantage_sums = nullptr;
};

// Writes this rank's step_sums.
void TallySteps(const Preparation& job, cudaStream_t stream);
// Begins the iteration's figures, and writes this rank's advantage_sums.
void TakeReturns(const Preparation& job, cudaStream_t stream);
// Not with a replay.
void StandardizeAdvantages(const Preparation& job, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ADVANTAGES_H_
