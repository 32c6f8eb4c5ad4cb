// What a model's kernels are made for.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_NETWORK_SPEC_H_
#define HOGPEN_ENGINES_CUDA_FUSED_NETWORK_SPEC_H_

#include <cuda_runtime_api.h>

#include <span>

#include "common/config/model_settings.h"
#include "models/graph/architecture.h"
#include "objectives/formula.h"

namespace hogpen::fused {

struct NetworkSpec {
  bool bf16() const { return precision == Precision::kBfloat16; }
  bool trains() const { return loss != nullptr; }

  const Architecture* architecture = nullptr;
  const float* weights = nullptr;  // The flat buffer, on the device.
  Precision precision = Precision::kFloat32;
  int rows = 1;
  cudaStream_t set_up = nullptr;  // Outlives the network.
  // If the rows have yet to be normalised.
  const float* means = nullptr;
  const float* factors = nullptr;
  bool clips = false;             // As in Moments.
  float* outputs = nullptr;       // To predict: Architecture::outputs() for each row.
  const Formula* loss = nullptr;  // To train.
  // If they are given, the gradient of one that rests in an update may be wrong.
  std::span<const ParameterGroup> groups;
  int sequence = 1;
  int rivals = 1;  // As in GpuSharing.
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_NETWORK_SPEC_H_
