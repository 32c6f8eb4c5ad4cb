// Writes formulas as CUDA source for engines/cuda/kernels/formula_row.h.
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

// The most threads that are worth sharing a row: one, or a warp.
int LanesFor(const Formula& formula);

// Defines a struct `name` with kScratch, kFigures, kMostLanes and Run<kLanes>(const FormulaRow&).
// The row has these `columns`. Above 1, so many neighbouring threads run it, and all of a warp
// must call it. The formula then draws no noise.
FormulaSource SourceOf(const std::string& name, const Formula& formula, const Columns& columns);

// Defines Formulas, with the program's Act, Value and Reassess over a rollout's columns.
FormulaSource ActingSourceOf(const Program& program);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_FORMULA_SOURCE_H_
