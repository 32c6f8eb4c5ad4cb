// A block's part of a batch's loss. It is compiled with the source of that formula.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_LOSS_ROWS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_LOSS_ROWS_H_

#include <cmath>
#include <cstdint>

#include "engines/cuda/kernels/formula_row.h"
#include "engines/cuda/kernels/loss_inputs.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {

template <typename Loss>
class LossRows {
 public:
  __device__ explicit LossRows(const LossInputs& inputs)
      : inputs_(inputs), share_(1 / fmaxf(*inputs.count, 1)) {}

  // Where a row's labels are, or negative if it does not count.
  __device__ int LabelsOf(int row) const {
    const int listed = row < inputs_.rows ? inputs_.listed[row] : -1;
    return Counts(listed) && !inputs_.labels_listed ? row : listed;
  }

  // `own` has the labels, the outputs and the gradient of that row of the batch.
  __device__ void Add(bool counts, int row, FormulaRow& own, int columns) {
    for (int i = 0; i < columns; ++i) own.gradient[i] = 0;
    if (!counts) return;
    float figures[Loss::kFigures];
    own.coefficients = inputs_.coefficients->data();
    own.scratch = inputs_.scratch + (int64_t{row} * Loss::kScratch);
    own.share = share_;
    own.figures = figures;
    Loss::Run(own);
#pragma unroll
    for (int i = 0; i + 1 < Loss::kFigures; ++i) sums_[i] += figures[i];
    if (inputs_.priorities != nullptr) inputs_.priorities[row] = figures[Loss::kFigures - 1];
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
  float share_;
  float sums_[kLossSums] = {};
};

// A thread has a row.
template <typename Loss, int kColumns>
__device__ void TakeLoss(const MeanLoss& job) {
  LossRows<Loss> rows(job.inputs);
  if (const int64_t row = ThreadIndex(); row < job.inputs.rows) {
    const int64_t first = row * kColumns;
    const int labels = rows.LabelsOf(static_cast<int>(row));
    FormulaRow own{.outputs = job.outputs + first, .gradient = job.gradient + first};
    own.Locate(job.inputs.labels, labels);
    rows.Add(labels >= 0, static_cast<int>(row), own, kColumns);
    for (int i = 0; job.copy.data != job.gradient && i < kColumns; ++i)
      Store(job.copy, first + i, job.gradient[first + i]);
  }
  rows.Finish();
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_LOSS_ROWS_H_
