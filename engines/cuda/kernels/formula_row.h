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
};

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
