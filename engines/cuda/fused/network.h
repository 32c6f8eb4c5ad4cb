// A model's kernels, for batches of one size. Each call only starts its work, and may be captured.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_NETWORK_H_
#define HOGPEN_ENGINES_CUDA_FUSED_NETWORK_H_

#include <cuda_runtime_api.h>

#include <memory>
#include <span>

#include "common/config/model_settings.h"
#include "engines/cuda/fused/weight_forms.h"
#include "engines/cuda/kernels/loss_inputs.h"
#include "engines/cuda/kernels/row_list.h"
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
  bool clips = false;  // As in Moments.

  float* outputs = nullptr;       // To predict: Architecture::outputs() for each row.
  const Formula* loss = nullptr;  // To train.
  int sequence = 1;
};

class Network {
 public:
  explicit Network(const NetworkSpec& spec) : spec_(spec), arena_(spec.set_up), forms_(arena_) {}
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  // After the weights have changed.
  void Refresh(cudaStream_t stream) const { forms_.Refresh(spec_.weights, stream); }

  virtual void Predict(std::span<const RowList> rows, cudaStream_t stream) const = 0;

  // Of all the spec's rows. Leaves parts(), and the loss's sums for loss_blocks().
  virtual void Differentiate(const RowList& rows, const LossInputs& loss,
                             cudaStream_t stream) const = 0;
  virtual int loss_blocks() const = 0;
  const std::vector<GradientParts>& parts() const { return forms_.parts(); }

 protected:
  NetworkSpec spec_;
  gpu::DeviceArena arena_;
  WeightForms forms_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_NETWORK_H_
