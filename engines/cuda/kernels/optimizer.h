// Clipping and the optimizers' steps. Several streams may update one set of weights at once.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_OPTIMIZER_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_OPTIMIZER_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>

#include "engines/weight_update.h"

namespace hogpen::fused {

// As a WeightRange, for so many floats. A tensor starts with one.
struct WeightLine {
  static constexpr int kFloats = 16;

  uint8_t group : 2;
  bool decays : 1;
  bool muon : 1;
};

struct GradientStep {
  const float* gradient = nullptr;
  int64_t size = 0;
  // Their sum is the square of the norm. Without any, the gradient is taken as it is.
  const float* squares = nullptr;
  int square_count = 0;
  float max_norm = 0;     // 0 for no clipping.
  float* norm = nullptr;  // Receives it, from before clipping.

  // Either the clipped gradient goes here,
  float* exported = nullptr;
  // or this update is made, unless the norm is not finite or there is a `count` of no rows.
  const WeightUpdate* update = nullptr;
  const float* count = nullptr;
  bool alone = false;  // Whether no other stream updates these weights meanwhile.

  // DeviceOptimizer fills in the rest.
  const WeightLine* lines = nullptr;  // Null if all weights are of the first group, and decay.
  float* weights = nullptr;
  float* target = nullptr;
  float* first_moment = nullptr;
  float* second_moment = nullptr;
  // Laid out like the weights. With a `momentum` it only writes Muon's momenta there. Otherwise
  // it takes those matrices' steps along what it finds there.
  float* direction = nullptr;
  std::optional<float> momentum;
};

void UseGradient(const GradientStep& job, cudaStream_t stream);

// Brings rows of weights back to a length of 1, if their group has taken a step.
struct UnitRows {
  struct Row {
    int32_t offset;
    int32_t size;
    int32_t group;
  };

  const Row* rows = nullptr;
  int count = 0;
  float* weights = nullptr;
  const WeightUpdate* update = nullptr;
};

void RestoreLengths(const UnitRows& job, cudaStream_t stream);

// Takes the squares of a gradient anew. A loss that is not finite makes them so.
struct GradientSquares {
  const float* gradient = nullptr;
  int64_t size = 0;
  const float* loss = nullptr;
  float* squares = nullptr;
  int count = 0;
};

void SumSquares(const GradientSquares& job, cudaStream_t stream);

struct Addition {
  const float* change = nullptr;
  float* weights = nullptr;
  int64_t size = 0;
};

void AddAtomically(const Addition& addition, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_OPTIMIZER_H_
