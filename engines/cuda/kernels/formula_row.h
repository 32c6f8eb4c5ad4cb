// What the source of a formula is compiled against. engines/cuda/fused/formula_source.h writes it.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_FORMULA_ROW_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_FORMULA_ROW_H_

#include <cmath>
#include <cstdint>

#include "common/random.h"
#include "common/spaces/table_view.h"

namespace hogpen::fused {

// The memory of one row.
struct FormulaRow {
  __device__ void Locate(const TableView& table, int64_t index) {
#pragma unroll
    for (int column = 0; column < TableView::kMaxColumns; ++column)
      columns[column] = table.row(column, index);
  }

  const float* outputs = nullptr;
  const float* coefficients = nullptr;
  Random* random = nullptr;
  float* scratch = nullptr;  // The formula's kScratch floats.
  // For a loss. The gradient is multiplied by `share`.
  float* gradient = nullptr;
  float share = 1;
  float* figures = nullptr;
  void* columns[TableView::kMaxColumns] = {};
  int lane = 0;        // Among the threads that share the row.
  bool writes = true;  // Its results.
};

template <int kLanes>
__device__ void MeetLanes() {
  if constexpr (kLanes > 1) __syncwarp();
}

// Every lane gets the result. kCount is kLanes at least.
template <int kLanes, int kCount, typename Value, typename Join>
__device__ float FoldOverLanes(int lane, const Value& value, const Join& join) {
  float result = value(lane);
#pragma unroll 1
  for (int i = lane + kLanes; i < kCount; i += kLanes) result = join(result, value(i));
#pragma unroll
  for (int other = kLanes / 2; other > 0; other /= 2)
    result = join(result, __shfl_xor_sync(~0U, result, other));
  return result;
}

// One place of Rebin in objectives/term.h, from the weights that can land near it.
template <typename Weights>
__device__ float Rebinned(int index, int count, const Weights& weights, float first, float step) {
  const auto own = static_cast<float>(index);
  const auto last = static_cast<float>(count - 1);
  const auto within = [&](float place) { return fminf(fmaxf(place, 0), last); };
  const auto from = static_cast<int>(index > 0 ? within((own - 1 - first) / step) : 0);
  const auto to = static_cast<int>(own < last ? within(((own + 1 - first) / step) + 1) : last);
  float sum = 0;
  for (int j = from; j <= to; ++j)
    sum += weights(j) * fmaxf(0, 1 - fabsf(within(first + (step * static_cast<float>(j))) - own));
  return sum;
}

// What objectives/scalars.h asks of an engine.
__device__ inline float Where(bool condition, float then, float otherwise) {
  return condition ? then : otherwise;
}
__device__ inline float Flag(bool condition) { return condition ? 1 : 0; }
__device__ inline float Detach(float a) { return a; }
__device__ inline float Exp(float a) { return expf(a); }
__device__ inline float Log(float a) { return logf(a); }
__device__ inline float Tanh(float a) { return tanhf(a); }

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_FORMULA_ROW_H_
