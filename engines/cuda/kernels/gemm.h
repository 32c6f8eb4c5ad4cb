// A linear layer or a convolution, going forward or back to its input.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_GEMM_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_GEMM_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/activation.h"
#include "engines/cuda/kernels/patches.h"

namespace hogpen::fused {

// Lets several blocks share the sum of one small product. It starts as zeros, and serves one
// stream.
struct GemmWorkspace {
  static constexpr int kBlocks = 512;

  float partial[kBlocks][32 * 32];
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

struct Gemm {
  static constexpr int kWeightMultiple = 64;
  HOGPEN_ANY_DEVICE static int64_t WeightStride(int64_t columns) {
    return (columns + kWeightMultiple - 1) / kWeightMultiple * kWeightMultiple;
  }

  // Whether blocks share its sums on the current GPU, which takes a workspace.
  bool SharesSums() const;

  Patches left;
  // A row for each output, of the left side's type, padded with zeros to WeightStride.
  const void* weights = nullptr;
  int outputs = 0;
  Tensor result;
  int64_t result_stride = 0;
  PixelBlocks blocks;  // If its stride is above 1, these say where the results go.
  float* bias = nullptr;
  // One that can be fused. It is applied, or else the result is taken back through it if
  // `activation_results` are given, which lie as the result does.
  Activation activation;
  Tensor activation_results;
  Tensor addend;  // If given, it lies so too, and is added last.
  GemmWorkspace* workspace = nullptr;
};

void Multiply(const Gemm& gemm, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_GEMM_H_
