// The host's end of engines/cuda/kernels/lingering.h.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_LINGERING_KERNEL_H_
#define HOGPEN_ENGINES_CUDA_FUSED_LINGERING_KERNEL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "engines/cuda/fused/dense_plan.h"
#include "engines/cuda/kernels/acting_layout.h"
#include "gpu/compiling/kernel_library.h"
#include "gpu/cuda_stream.h"

namespace hogpen::fused {

class LingeringKernel {
 public:
  // Null unless the network is dense, and all the batch's blocks fit on the GPU together.
  // `network` has the batch's rows. `job` has its arrival and its acting.
  static std::unique_ptr<LingeringKernel> Make(const NetworkSpec& network, const Lingering& job,
                                               int gpu);

  LingeringKernel(const NetworkSpec& network, const DensePlan& plan, const Lingering& job,
                  std::unique_ptr<gpu::KernelLibrary> library, int gpu);

  int blocks() const { return static_cast<int>(shape_.across); }
  cudaStream_t stream() const { return stream_.handle(); }

  // For the first step of a turn.
  void Start();
  // While a ticket is unanswered: launches it again if a block that owes an answer has left.
  void Remind(uint32_t ticket);

 private:
  void Launch(bool opens);

  const float* weights_;
  gpu::DeviceArena arena_;
  WeightForms forms_;
  std::unique_ptr<gpu::KernelLibrary> library_;
  const void* kernel_;
  gpu::LaunchShape shape_;
  gpu::PinnedMemory gone_;
  Lingering job_;
  gpu::CudaStream stream_;  // Its own, so that no two launches run at once.
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_LINGERING_KERNEL_H_
