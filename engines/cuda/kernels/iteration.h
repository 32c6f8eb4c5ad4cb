// What the kernels that learn from a batch are told of an iteration, keep between two, and report.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ITERATION_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ITERATION_H_

#include <cmath>
#include <cstdint>

#include "engines/device_batch.h"
#include "engines/rollout_view.h"
#include "objectives/moments.h"
#include "objectives/scaling.h"
#include "objectives/schedule.h"

namespace hogpen::fused {

// One feature of a Moments.
struct FeatureMoments {
  // As Moments::Merge, for samples that were counted after these.
  HOGPEN_ANY_DEVICE void Merge(const FeatureMoments& later) {
    if (later.count == 0) return;
    if (rough && !later.rough) *this = {};
    MergeFeature(count, mean, squares, later.count, later.mean, later.squares);
    count += later.count;
    distances += later.distances;
    peak = fmax(peak, later.peak);
    rough = later.rough;
  }

  double count = 0;
  double mean = 0;
  double squares = 0;
  double peak = 0;
  bool rough = false;
  double distances = 0;
};

// Sums over the steps of some slots.
struct StepSums {
  enum Place : uint8_t {
    kRows,     // That are not pending.
    kRewards,  // That the rewards' normaliser counts. Their distances from its mean follow.
    kDistances,
    kSquares,
    kEpisodes,
    kScores,
    kSums,
    kPeak = kSums,
    kMostReward,
    kMostLoss,
    kTerminated,
    kSize
  };

  double values[kSize];  // Those from kSums on are maxima.
};

// As BatchReport.
struct IterationFigures {
  int updates = 0;
  TrainingResult sums;
  double explained_variance = 0;
  float rate_factor = 1;
  float rate_factors = 0;
  unsigned long long ages = 0;  // Of all draws from a replay.
  bool failed = false;
  TrainingResult failure;
  float largest_observation = 0;
  float reward_scale = 1;
  FeatureMoments returns;
  StepSums steps{};
  unsigned listed = 0;  // Episodes.
};

// A WeightUpdate for each of its updates follows it.
struct IterationSettings {
  ActingIteration acting;
  int64_t steps = 0;
  int64_t first_update = 0;
  ReturnRule returns;
  // In pinned memory.
  IterationFigures* figures = nullptr;
  FeatureMoments* observations = nullptr;
  Episode* episodes = nullptr;  // Room for kLastEpisodes, and one for each environment.
};

struct IterationProgress {
  FeatureMoments returns;  // These two are over the run.
  float rate_factor = 1;
  int epoch = 0;  // With a replay, each update is one.
  bool halted = false;
  int listed_from = 0;  // The step from which on episodes are among the last.
  IterationFigures figures;
};

struct IterationView {
  // Among the iteration's steps over all ranks.
  HOGPEN_ANY_DEVICE int64_t StepOf(int step, int env) const {
    return (int64_t{step} * share.all) + share.first + env;
  }

  RolloutView batch;
  DeviceBatchSpec::Share share;
  IterationSettings* settings = nullptr;
  IterationProgress* progress = nullptr;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ITERATION_H_
