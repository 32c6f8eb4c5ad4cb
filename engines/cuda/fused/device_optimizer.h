// The optimizer's steps on an engine's online weights. Each call only starts its work.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_DEVICE_OPTIMIZER_H_
#define HOGPEN_ENGINES_CUDA_FUSED_DEVICE_OPTIMIZER_H_

#include <cuda_runtime_api.h>

#include "engines/cuda/cuda_engine.h"
#include "engines/cuda/kernels/muon.h"
#include "engines/cuda/kernels/optimizer.h"
#include "gpu/device_arena.h"

namespace hogpen::fused {

class DeviceOptimizer {
 public:
  DeviceOptimizer(const CudaEngine& engine, cudaStream_t set_up);

  void Start(GradientStep job, cudaStream_t stream) const;

  // Whether Start only calls UseGradient, with the job Completed.
  bool plain() const { return muon_.count == 0 && unit_rows_.count == 0; }
  GradientStep Completed(GradientStep job) const;

 private:
  const CudaEngine& engine_;
  gpu::DeviceArena arena_;
  const WeightLine* lines_ = nullptr;
  Orthogonalization muon_;
  UnitRows unit_rows_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_DEVICE_OPTIMIZER_H_
