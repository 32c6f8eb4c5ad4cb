// The products of a linear layer or a convolution, for kernels that take whole matrices.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_GEMM_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_GEMM_H_

#include <cstdint>

#include "engines/cuda/kernels/activation.h"
#include "engines/cuda/kernels/patches.h"

namespace hogpen::fused {

inline constexpr int kGemmThreads = 128;
inline constexpr int kStageBytes = 128;  // Of each row of a Gemm's sides.

// Lets several blocks share the sum of one small product. It starts as zeros, and serves one
// stream.
struct GemmWorkspace {
  static constexpr int kBlocks = 512;
  static constexpr int kSide = 32;  // Of their tiles.

  float partial[kBlocks][kSide * kSide];
  unsigned arrivals[kBlocks];
};

// The way back through a convolution with a stride makes stride x stride pixels from each row of
// the left side, as only every so many taps meet the same pixel. Its outputs are those pixels in
// turn.
struct PixelBlocks {
  int stride = 1;
  int padding = 0;
  int height = 0;  // Of the images that it makes.
  int width = 0;
  int channels = 0;  // Among the outputs they are padded to a multiple of 8.
};

// Forward, or back to the input.
struct Gemm {
  static constexpr int kWeightMultiple = 64;
  HOGPEN_ANY_DEVICE static int64_t WeightStride(int64_t columns) {
    return (columns + kWeightMultiple - 1) / kWeightMultiple * kWeightMultiple;
  }

  Patches left;
  // A row for each output, of the left side's type, padded with zeros to WeightStride.
  const void* weights = nullptr;
  int outputs = 0;
  Tensor result;
  int64_t result_stride = 0;
  PixelBlocks blocks;  // If its stride is above 1, these say where the results go.
  float* bias = nullptr;
  // It is applied, or else the result is taken back through it if `activation_at` is given.
  Activation activation;
  // Those of these three that are given lie as the result does.
  Tensor before_activation;
  Tensor activation_at;  // As ActivateBack takes it.
  Tensor addend;         // It is added last.
  GemmWorkspace* workspace = nullptr;
};

// The gradient of the weights.
struct WeightGemm {
  Patches inputs;
  Patches gradients;  // Plain, with as many rows and of the same type.
  int parts = 1;
  float* weights = nullptr;  // parts x outputs x the inputs' columns.
  float* biases = nullptr;   // parts x outputs, or null.
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_GEMM_H_
