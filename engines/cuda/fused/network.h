// A model's kernels, for batches of one size. Each call only starts its work, and may be captured.
//
// Its generated kernels compile in the background, and the first pass waits for them.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_NETWORK_H_
#define HOGPEN_ENGINES_CUDA_FUSED_NETWORK_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "engines/cuda/fused/job.h"
#include "engines/cuda/fused/network_spec.h"
#include "engines/cuda/fused/partition.h"
#include "engines/cuda/fused/pass_kernels.h"
#include "engines/cuda/fused/shared_kernel.h"
#include "engines/cuda/fused/weight_forms.h"
#include "engines/cuda/kernels/loss_inputs.h"
#include "engines/cuda/kernels/row_list.h"
#include "gpu/branches.h"
#include "gpu/cuda_graph.h"
#include "gpu/device_arena.h"

namespace hogpen::fused {

class Network {
 public:
  explicit Network(const NetworkSpec& spec);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  // After the weights have changed.
  void Refresh(cudaStream_t stream) const { forms_.Refresh(spec_.weights, stream); }

  void Predict(std::span<const RowList> rows, cudaStream_t stream) const;
  // For a caller that does not capture Predict: makes one graph of all that follows the stored
  // rows.
  void CaptureTail();

  // Of all the spec's rows, in two halves. The second reads neither the rows nor their labels. They
  // leave the forms()' parts of gradient(), and the loss's sums for loss_blocks().
  void Differentiate(const RowList& rows, const LossInputs& loss, cudaStream_t stream) const;
  void FinishDifferentiating(cudaStream_t stream) const;
  float* gradient() const { return gradient_; }
  int loss_blocks() const { return loss_blocks_; }
  const WeightForms& forms() const { return forms_; }

 private:
  // As a Partition::Wave.
  struct Stage {
    std::vector<Launch> launches;
    std::vector<Launch> gradients;
  };

  void AddWave(const Partition& partition, const Partition::Wave& wave, const ArrayMemory& memory);
  Launch AddLoop(const Partition& body, bool backwards, const ArrayMemory& memory);
  // For as many of the regions as one kernel takes, which it removes.
  Launch AddKernel(std::span<const Region>& regions, const ArrayMemory& memory);
  // Turns the stage's GEMMs into launches.
  void AddGemms(Launches& stage);
  // So many of its blocks must fit on a processor.
  StepStart StartOf(const SharedKernel& kernel, int resident);
  void Start(size_t first, size_t end, std::span<const RowList> rows, cudaStream_t stream) const;

  NetworkSpec spec_;
  gpu::DeviceArena arena_;
  float* gradient_;
  WeightForms forms_;
  PassKernels kernels_;
  std::vector<Stage> stages_;
  std::optional<gpu::Branches> branches_;
  std::optional<gpu::Branches> asides_;  // For the gradients.
  size_t tail_first_ = 0;
  std::optional<gpu::Graph> tail_;
  mutable LossInputs loss_;  // Of the pass that is being started.
  float* loss_scratch_ = nullptr;
  int loss_blocks_ = 0;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_NETWORK_H_
