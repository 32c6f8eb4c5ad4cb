// Layer and group norms, and the sums over rows that their tensors' gradients are.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_NORM_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_NORM_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/activation.h"
#include "engines/cuda/kernels/tensor.h"

namespace hogpen::fused {

struct GroupStatistics {
  float mean;
  float factor;
};

// The values are groups, end to end. Value i of a row has weight and bias i / inner % features.
struct Norm {
  int64_t groups = 0;
  int group_size = 0;
  int groups_in_row = 1;
  Divisor inner = Divisor();
  Divisor features = Divisor();
  float epsilon = 0;
  float* weight = nullptr;  // Either may be null.
  float* bias = nullptr;
  Activation activation;  // One that can be fused, which follows.
  Tensor x;
  Tensor y;
  GroupStatistics* statistics = nullptr;
};
void Normalize(const Norm& norm, cudaStream_t stream);

struct NormBack {
  Norm norm;
  Tensor dy;  // From before the activation.
  Tensor dx;
  bool add = false;  // To what is there.
};
void NormalizeBack(const NormBack& back, cudaStream_t stream);

// Adds up `dy`, which is outer x features x inner, for each feature.
struct FeatureSums {
  int64_t BestParts() const;

  Tensor dy;
  int64_t outer = 0;
  int features = 0;
  int inner = 1;
  int parts = 1;
  float* sums = nullptr;  // parts x features.
  // With a norm's statistics, also the sums of dy times the standardised x.
  const GroupStatistics* statistics = nullptr;
  int group_size = 1;
  Tensor x;
  float* weighted = nullptr;
};
void SumFeatures(const FeatureSums& job, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_NORM_H_
