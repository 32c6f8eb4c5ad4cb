// One step of a GRU or an LSTM, between its matrix products. Step t of sequence s is row s * steps
// + t.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_CELLS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_CELLS_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/tensor.h"

namespace hogpen::fused {

struct Cells {
  static constexpr int kBeforeFirst = -1;

  bool lstm = false;
  int sequences = 0;
  int steps = 1;
  int width = 0;
  // Going forward, kBeforeFirst only gives the first step what it starts from.
  int step = kBeforeFirst;

  // For each row: 0 if it starts an episode, and from `state_offset` on the cell's stored state.
  const float* stored = nullptr;
  int64_t stored_stride = 0;
  int state_offset = 0;

  // For each row.
  float* gates = nullptr;  // The products of the input, and of `previous`.
  float* hidden_gates = nullptr;
  Tensor previous;           // The result that it starts from.
  float* carried = nullptr;  // That again, or an LSTM's cells.
  Tensor y;
  // For each sequence, after its last step. It may be null.
  float* next_state = nullptr;
  int64_t next_stride = 0;

  Tensor dy;
  Tensor gate_gradients;
  Tensor hidden_gate_gradients;  // An LSTM's are the same.
  // For each sequence, from the step after: the gradients of `previous` and of `carried`.
  float* previous_gradient = nullptr;
  float* carried_gradient = nullptr;
};

void StepCells(const Cells& cells, cudaStream_t stream);
void StepCellsBack(const Cells& cells, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_CELLS_H_
