// A convolution of the observation itself, for predicting.
//
// A block reads a stored row once into shared memory, as a Feed would, and takes all windows from
// there.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_IMAGE_GEMM_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_IMAGE_GEMM_H_

#include <cuda_runtime_api.h>

#include "engines/cuda/kernels/feed.h"
#include "engines/cuda/kernels/gemm.h"

namespace hogpen::fused {

struct ImageGemm {
  // Whether it can run on the current GPU, and has windows enough for a block.
  bool Suits() const;

  // In planes of eight channels, so that neighbouring threads read neighbouring pixels.
  Feed feed;  // Its result is not used.
  Gemm gemm;  // Of its left side's values, only the type is.
  RowList rows;
  Divisor pixels = Divisor(int64_t{gemm.left.height} * gemm.left.width);
};

void MultiplyImages(const ImageGemm& job, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_IMAGE_GEMM_H_
