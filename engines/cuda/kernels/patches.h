// The left side of a matrix product: rows as they lie, or the windows of a convolution.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_PATCHES_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_PATCHES_H_

#include <cstdint>

#include "engines/cuda/kernels/tensor.h"

namespace hogpen::fused {

// Row (image, y, x) has the values of a window in the order (y, x, channel), from images whose
// channels are last. A plain matrix is images of one pixel.
struct Patches {
  static Patches Plain(const Tensor& values, int64_t rows, int64_t columns, int64_t stride) {
    return {.values = values,
            .rows = static_cast<int>(rows),
            .columns = static_cast<int>(columns),
            .image_stride = stride,
            .channels = Divisor(columns)};
  }

  // Whether it can be read 16 bytes at a time.
  HOGPEN_ANY_DEVICE bool aligned() const {
    return (((channels.value() | image_stride) * values.value_bytes()) |
            reinterpret_cast<uintptr_t>(values.data)) %
               16 ==
           0;
  }

  Tensor values;
  int rows = 0;
  int columns = 0;
  int64_t image_stride = 0;
  int height = 1;
  int width = 1;
  Divisor channels = Divisor();
  Divisor kernel = Divisor();
  Divisor across = Divisor();  // Windows in a row, and in an image.
  Divisor windows = Divisor();
  Divisor step = Divisor();
  int padding = 0;
  // For the backward pass: the images are the convolution's results, and a row has those whose
  // windows held one pixel of its input, or one of PixelBlocks. The step is then 1.
  bool backwards = false;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_PATCHES_H_
