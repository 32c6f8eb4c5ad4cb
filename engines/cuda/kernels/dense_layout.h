// What the kernels of a dense network are generated from, and launched with.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_DENSE_LAYOUT_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_DENSE_LAYOUT_H_

#include <array>
#include <cstdint>

#include "engines/cuda/kernels/activation.h"
#include "engines/cuda/kernels/loss_inputs.h"
#include "engines/cuda/kernels/row_list.h"

namespace hogpen::fused {

// Its widths are padded to multiples of 16. A block keeps its rows of each layer's results in
// shared memory, 16 bytes apart, and going back replaces them with their gradients.
struct DenseLayer {
  int inputs = 0;
  int outputs = 0;
  int from = 0;  // In bytes of shared memory. The observations are at 0.
  int to = 0;
  Activation activation;
  // If it ends a tower: which of the model's outputs it gives.
  int column = 0;
  int count = 0;
  // The warps are so many down its weights, if they keep that gradient in registers. Else 0, and
  // its inputs and gradients go to device memory for a WeightGemm.
  int warps_down = 0;
};

struct DenseTensors {
  const void* weights = nullptr;  // These two are Fragments.
  const void* transposed = nullptr;
  const float* bias = nullptr;
  float* weight_parts = nullptr;  // One of each for every block.
  float* bias_parts = nullptr;
  void* inputs = nullptr;
  void* gradients = nullptr;
};

struct DenseWeights {
  static constexpr int kMostLayers = 16;

  std::array<DenseTensors, kMostLayers> layers;
  Scaling scaling;
};

struct DensePass {
  DenseWeights weights;
  RowList rows;
  float* outputs = nullptr;  // For predicting.
  LossInputs loss;           // For training.
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_DENSE_LAYOUT_H_
