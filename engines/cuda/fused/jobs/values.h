// The plainest jobs, and words for the source of any.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_JOBS_VALUES_H_
#define HOGPEN_ENGINES_CUDA_FUSED_JOBS_VALUES_H_

#include <string>
#include <vector>

#include "engines/cuda/fused/job.h"
#include "engines/cuda/fused/weight_forms.h"
#include "objectives/formula.h"

namespace hogpen::fused {

// Exactly, as C++.
std::string Literal(float value);
std::string Literal(const Activation& activation);
// The functions for computing an array's values: rough ones where it is rounded anyway.
const char* MathFor(const Array& result);

// `expression` has {0} and {1} for what it reads. The instructions are for each value.
Job ElementwiseJob(std::string expression, std::vector<Array*> reads, Array* result,
                   double instructions = 1);
Job CopyJob(Array* from, Array* to);
Job SumJob(Array* a, Array* b, Array* result);

// A trained tensor, or some of it, as the place for a sum over rows.
struct TrainedVector {
  int tensor = 0;
  Offsets places;  // In the flat buffer, for each column.
};
// Its gradient is the sum of each column of the arrays' product.
Job ColumnSumsJob(std::vector<Array*> factors, TrainedVector vector, WeightForms& forms);

// `floats` is memory for the gradient before it is rounded.
Job LossJob(const Formula& loss, Array* outputs, Array* gradient, Array* floats);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_JOBS_VALUES_H_
