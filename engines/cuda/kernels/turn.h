// What the kernels that learn from a batch are told of a turn, keep between turns, and report.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_TURN_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_TURN_H_

#include <cstddef>
#include <cstdint>

#include "engines/cuda/kernels/batch_view.h"
#include "engines/device_batch.h"
#include "objectives/moments.h"
#include "objectives/optimizer_rule.h"

namespace hogpen::fused {

// One feature of a Moments.
struct FeatureMoments {
  // As Moments::Merge, for samples that were counted after these.
  HOGPEN_ANY_DEVICE void Merge(const FeatureMoments& later) {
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

// Sums over the steps of some environments.
struct StepSums {
  enum Place : uint8_t {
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
struct TurnFigures {
  int updates = 0;
  TrainingResult sums;
  double explained_variance = 0;
  bool failed = false;
  TrainingResult failure;
  float largest_observation = 0;
  float reward_scale = 1;
  FeatureMoments returns;
  StepSums steps{};
  unsigned listed = 0;  // Episodes.
};

struct TurnSettings {
  ActingTurn acting;
  int64_t steps = 0;
  ReturnRule returns;
  float target_kl = 0;
  // In pinned memory.
  TurnFigures* figures = nullptr;
  FeatureMoments* observations = nullptr;
  Episode* episodes = nullptr;  // Room for kLastEpisodes, and one for each environment.
  alignas(Objective) std::byte loss[sizeof(Objective)];
};

struct TurnProgress {
  FeatureMoments returns;  // Over the run.
  int epoch = 0;
  bool halted = false;
  int listed_from = 0;  // The step from which on episodes are among the last.
  TurnFigures figures;
};

struct TurnView {
  BatchView batch;
  TurnSettings* settings = nullptr;
  TurnProgress* progress = nullptr;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_TURN_H_
