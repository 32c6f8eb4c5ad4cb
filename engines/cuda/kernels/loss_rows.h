// A block's part of a batch's loss. It is compiled with the source of that formula.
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
    const int row = Row();
    if (row >= Block::kRows) return;
    const int lane = static_cast<int>(threadIdx.x) % kLanes;
    for (int i = 8 * lane; i < Gradient::kWidth; i += 8 * kLanes) gradient.Set(row, i, Eight());
    MeetLanes<kLanes>();
    const bool counts = labels_ >= 0;
    if (counts || kLanes > 1) {
      float figures[Loss::kFigures];
      FormulaRow own{.outputs = outputs.Place(row, 0),
                     .coefficients = inputs_.coefficients->data(),
                     .scratch = inputs_.scratch +
                                (int64_t{Least(block.first + row, inputs_.rows)} * Loss::kScratch),
                     .gradient = gradient.Place(row, 0),
                     .share = share_,
                     .figures = figures,
                     .lane = lane,
                     .writes = counts};
      ForEachColumn([&](int column, int first, int count) {
        own.columns[column] = count > 0 ? static_cast<void*>(words_ + first)
                                        : inputs_.labels.row(column, counts ? labels_ : 0);
      });
      Loss::template Run<kLanes>(own);
      if (counts && lane == 0) {
#pragma unroll
        for (int i = 0; i < kSums; ++i) sums_[i] += figures[i];
        if (inputs_.priorities != nullptr)
          inputs_.priorities[block.first + row] = figures[Loss::kFigures - 1];
      }
    }
    for (int i = 8 * lane; i < Gradient::kWidth; i += 8 * kLanes)
      sink(row, i, gradient.Get(row, i));
  }

  // All threads call this.
  __device__ void Finish() const {
    __shared__ float of_warps[kThreads / kWarp][kSums];
#pragma unroll
    for (int i = 0; i < kSums; ++i) {
      const float sum = OverWarp(sums_[i], Plus());
      if (Lane() == 0) of_warps[WarpIndex()][i] = sum;
    }
    __syncthreads();
    if (threadIdx.x >= kSums) return;
    float sum = 0;
    for (const auto& of_warp : of_warps) sum += of_warp[threadIdx.x];
    inputs_.sums[(blockIdx.x * kLossSums) + threadIdx.x] = sum * share_;
  }

 private:
  static constexpr int kSums = Loss::kFigures - 1;
  // The threads of a row.
  static constexpr int kLanes = Least(Loss::kMostLanes, kThreads / Block::kRows);

  __device__ static int Row() { return static_cast<int>(threadIdx.x) / kLanes; }

  // Where the labels of this thread's row are, among the rows from `first` on. Negative if it does
  // not count.
  __device__ int LabelsOf(int first) const {
    const int row = first + Row();
    const int listed = Row() < Block::kRows && row < inputs_.rows ? inputs_.listed[row] : -1;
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
  float sums_[kSums] = {};
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_LOSS_ROWS_H_
