// Runs a formula on the host, for the engine's losses and for acting on any engine's outputs.
//
// One thread uses it at a time. Only making it allocates.
#ifndef HOGPEN_ENGINES_CPU_FORMULA_RUNNER_H_
#define HOGPEN_ENGINES_CPU_FORMULA_RUNNER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/chance.h"
#include "common/spaces/table.h"
#include "engines/cpu/buffer.h"
#include "engines/cpu/kernels/kernels.h"
#include "objectives/formula.h"

namespace hogpen::cpu {

class FormulaRunner {
 public:
  // For so many rows at most. Without `kernels`, with the best that the processor has.
  FormulaRunner(const Formula& formula, int max_rows);
  FormulaRunner(const Formula& formula, int max_rows, const Kernels& kernels);

  // Row i of a run is `stride` values after the one before it, or else is row rows[i] there. All
  // that is bound lasts until the last run that uses it.
  void Bind(FormulaBuffer buffer, const float* values, int64_t stride,
            const int32_t* rows = nullptr) {
    buffers_[buffer] = {const_cast<float*>(values), stride, rows};
  }
  // Does nothing if the formula has no such column.
  void Bind(std::string_view column, const void* values, const int32_t* rows = nullptr);
  // Each of the formula's columns that the table has.
  void Bind(const Table& table, const int32_t* rows = nullptr);

  void DrawNoise(int64_t row, Chance& chance);
  void Run(int64_t rows, const Coefficients& coefficients = {});

 private:
  const Kernels& kernels_;
  Columns columns_;
  int64_t uniforms_;
  int64_t normals_;
  int64_t stride_;  // The rows of a chunk.
  std::vector<float> noise_;
  std::vector<Buffer> memory_;
  std::vector<Instruction> instructions_;
  std::vector<BoundBuffer> buffers_;
};

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_FORMULA_RUNNER_H_
