// A block's part of a batch's loss.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_LOSS_ROWS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_LOSS_ROWS_H_

#include "engines/cuda/kernels/loss_inputs.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {

template <typename Loss>
class LossRows {
 public:
  __device__ explicit LossRows(const LossInputs& inputs)
      : inputs_(inputs), rows_(*inputs.rows), share_(1 / static_cast<float>(rows_)) {}

  // Where a row's labels are, or negative if it does not count.
  __device__ int LabelsOf(int row) const {
    return row >= rows_ ? -1 : (inputs_.label_rows != nullptr ? inputs_.label_rows[row] : row);
  }

  // `policy` may stand in for the loss's own.
  template <typename... Policy>
  __device__ void Add(bool counts, const TableView& labels, int index, const float* outputs,
                      int columns, float* gradient, const Policy&... policy) {
    if (counts) {
      sums_[0] += (*static_cast<const Loss*>(inputs_.loss))(
          {outputs, columns, labels, index, share_, gradient, sums_ + 1}, policy...);
    } else {
      for (int i = 0; i < columns; ++i) gradient[i] = 0;
    }
  }

  // All threads call this.
  __device__ void Finish() const {
    __shared__ float of_warps[kThreads / kWarp][kLossSums];
#pragma unroll
    for (int i = 0; i < kLossSums; ++i) {
      const float sum = OverWarp(sums_[i], Plus());
      if (Lane() == 0) of_warps[WarpIndex()][i] = sum;
    }
    __syncthreads();
    if (threadIdx.x >= kLossSums) return;
    float sum = 0;
    for (const auto& of_warp : of_warps) sum += of_warp[threadIdx.x];
    inputs_.sums[(blockIdx.x * kLossSums) + threadIdx.x] = sum * share_;
  }

 private:
  const LossInputs& inputs_;
  int rows_;
  float share_;
  float sums_[kLossSums] = {};
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_LOSS_ROWS_H_
