// The project's own kernels for whole matrices. Each is compiled for its shape, in tiles that suit
// that shape and the current GPU.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_JOBS_TILED_GEMM_H_
#define HOGPEN_ENGINES_CUDA_FUSED_JOBS_TILED_GEMM_H_

#include <functional>
#include <span>
#include <vector>

#include "engines/cuda/fused/shared_kernel.h"
#include "engines/cuda/kernels/gemm.h"
#include "gpu/device_arena.h"

namespace hogpen::fused {

// Gives `gemm` a workspace, if it needs one and has none.
KernelPart TiledGemm(Gemm& gemm, gpu::DeviceArena& arena);

// A WeightGemm whose parts have yet to be counted.
struct GradientGemm {
  Patches inputs;
  Patches gradients;
  std::function<void(WeightGemm&)> place_parts;  // Gives them their memory.
  GroupSet serves = kEveryUpdate;
};

// For products that run side by side. They share the GPU so that they end together.
std::vector<KernelPart> TiledGradients(std::span<const GradientGemm> gemms);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_JOBS_TILED_GEMM_H_
