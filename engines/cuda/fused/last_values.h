// The values that follow a rollout on the GPU: of the states after its last step, and of the last
// observations of its truncated episodes.
//
// Few steps end in a truncation, so their observations are gathered, and the network takes only as
// many batches as they fill. The host learns how many while the GPU values the states.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_LAST_VALUES_H_
#define HOGPEN_ENGINES_CUDA_FUSED_LAST_VALUES_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "engines/cuda/fused/generated_kernels.h"
#include "engines/cuda/fused/network.h"
#include "engines/cuda/kernels/acting_layout.h"
#include "gpu/cuda_completion.h"
#include "gpu/cuda_graph.h"
#include "gpu/cuda_memory.h"
#include "gpu/device_arena.h"

namespace hogpen::fused {

class LastValues {
 public:
  // For the source of the ActingKernels.
  static std::string KernelsText();

  // `acting` has the network's outputs. The network and the kernels outlive it.
  LastValues(const Network& network, const ActingKernels& kernels, const Acting& acting,
             int64_t mask_bytes, GpuWait wait, cudaStream_t set_up);

  const Truncations& truncations() const { return values_.all; }

  // Once, before the first rollout. It waits for the compiler.
  void Capture();
  // After a rollout's steps. It blocks until those are done.
  void Start(cudaStream_t stream);

 private:
  void Predict(const std::byte* first, cudaStream_t stream) const;

  gpu::DeviceArena arena_;
  const Network& network_;
  const ActingKernels& kernels_;
  Acting acting_;
  TruncatedValues values_;
  std::optional<gpu::Graph> states_;
  gpu::PinnedMemory count_;
  gpu::Completion counted_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_LAST_VALUES_H_
