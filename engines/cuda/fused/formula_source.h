// Writes formulas as CUDA source for engines/cuda/kernels/formula_row.h, with a thread for each
// row.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_FORMULA_SOURCE_H_
#define HOGPEN_ENGINES_CUDA_FUSED_FORMULA_SOURCE_H_

#include <cstdint>
#include <string>

#include "engines/program.h"
#include "objectives/formula.h"

namespace hogpen::fused {

struct FormulaSource {
  std::string text;
  int64_t scratch = 0;  // Floats of device memory that a row needs.
};

// Defines a struct `name` with Run(const FormulaRow&), kScratch and kFigures. The row has these
// `columns`.
FormulaSource SourceOf(const std::string& name, const Formula& formula, const Columns& columns);

// Defines Formulas, with the program's Act, Value and Reassess over a rollout's columns.
FormulaSource ActingSourceOf(const Program& program);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_FORMULA_SOURCE_H_
