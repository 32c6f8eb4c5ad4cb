// A block's part of a batch's loss, with a thread for each row. It is compiled with the source of
// that formula.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_LOSS_ROWS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_LOSS_ROWS_H_

#include <cmath>
#include <cstdint>

#include "engines/cuda/kernels/formula_row.h"
#include "engines/cuda/kernels/loss_inputs.h"
#include "engines/cuda/kernels/region.h"

namespace hogpen::fused {

// Of each column of the labels, so many words are fetched at the start of a round. With 0 the
// formula reads the column where it lies.
template <typename Loss, typename Block, int... kWords>
class LossRows {
 public:
  __device__ LossRows(const LossInputs& inputs, const Block& block)
      : inputs_(inputs), share_(1 / fmaxf(*inputs.count, 1)), next_(LabelsOf(block.listed)) {}

  __device__ void StartRound(const Block& block) {
    labels_ = next_;
    next_ = LabelsOf(block.listed + block.stride);
    if (labels_ < 0) return;
    ForEachColumn([&](int column, int first, int count) {
#pragma unroll
      for (int i = 0; i < count; ++i)
        words_[first + i] = __ldg(reinterpret_cast<const uint32_t*>(inputs_.labels.starts[column]) +
                                  (int64_t{labels_} * count) + i);
    });
  }

  // `gradient` is memory for it in floats, from which it goes to the sink.
  template <typename Outputs, typename Gradient, typename Sink>
  __device__ void Add(const Block& block, const Outputs& outputs, const Gradient& gradient,
                      const Sink& sink) {
    const auto row = static_cast<int>(threadIdx.x);
    if (row >= Block::kRows) return;
    for (int i = 0; i < Gradient::kWidth; i += 8) gradient.Set(row, i, Eight());
    if (labels_ >= 0) {
      float figures[Loss::kFigures];
      FormulaRow own{outputs.Place(row, 0),
                     inputs_.coefficients->data(),
                     nullptr,
                     inputs_.scratch + (int64_t{block.first + row} * Loss::kScratch),
                     gradient.Place(row, 0),
                     share_,
                     figures};
      ForEachColumn([&](int column, int first, int count) {
        own.columns[column] =
            count > 0 ? static_cast<void*>(words_ + first) : inputs_.labels.row(column, labels_);
      });
      Loss::Run(own);
#pragma unroll
      for (int i = 0; i + 1 < Loss::kFigures; ++i) sums_[i] += figures[i];
      if (inputs_.priorities != nullptr)
        inputs_.priorities[block.first + row] = figures[Loss::kFigures - 1];
    }
    for (int i = 0; i < Gradient::kWidth; i += 8) sink(row, i, gradient.Get(row, i));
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
  // Where the labels of this thread's row are, among the rows from `first` on. Negative if it does
  // not count.
  __device__ int LabelsOf(int first) const {
    const int row = first + static_cast<int>(threadIdx.x);
    const int listed = threadIdx.x < Block::kRows && row < inputs_.rows ? inputs_.listed[row] : -1;
    return Counts(listed) && !inputs_.labels_listed ? row : listed;
  }

  template <typename Each>
  __device__ static void ForEachColumn(const Each& each) {
    int column = 0;
    int end = 0;
    ((end += kWords, each(column++, end - kWords, kWords)), ...);
  }

  const LossInputs& inputs_;
  float share_;
  int next_;
  int labels_ = -1;
  uint32_t words_[(kWords + ... + 1)] = {};
  float sums_[kLossSums] = {};
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_LOSS_ROWS_H_
