// Between the flat buffer and the forms in which kernels want weights and give their gradients.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_WEIGHTS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_WEIGHTS_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <span>

#include "engines/cuda/kernels/tensor.h"
#include "objectives/training_result.h"

namespace hogpen::fused {

// Value (i, j) of a matrix is at rows[i] + columns[j] in the flat buffer. If either is negative it
// is padding.
struct WeightMap {
  const int32_t* rows = nullptr;
  const int32_t* columns = nullptr;
  int height = 0;
  Divisor width = Divisor();
  int first = -1;  // If the matrix lies there just as it is, in whole Eights.
  // If given, a value is padding too where the marks of its row and its column share a bit.
  const int32_t* row_marks = nullptr;
  const int32_t* column_marks = nullptr;
};

struct WeightCopy {
  WeightMap map;
  Tensor to;
  // Whether it is laid out as Fragments of the right side, row by row of those, so that a lane
  // loads each at once.
  bool fragments = false;
};
void CopyWeights(std::span<const WeightCopy> copies, const float* weights, cudaStream_t stream);

// Matrices that add up to the gradient of one use of a tensor.
struct GradientParts {
  WeightMap map;
  const float* parts = nullptr;
  int count = 1;
  bool in_place = false;  // Whether there is only one, which lies in the gradient itself.
  bool first_use = true;  // Among those of its tensor, in the order in which they are collected.
  bool last_use = true;
};

struct Collection {
  float* gradient = nullptr;
  float* squares = nullptr;  // CountSquares of them, whose sum is that of the gradient's squares.
  // The means of these go to `result`. A loss that is not finite makes the squares so.
  const float* loss_sums = nullptr;
  int loss_blocks = 0;
  TrainingResult* result = nullptr;
};
int CountSquares(std::span<const GradientParts> all);
void Collect(std::span<const GradientParts> all, Collection collection, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_WEIGHTS_H_
