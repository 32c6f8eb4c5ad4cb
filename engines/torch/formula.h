// A loss as plain LibTorch calls, for autograd to differentiate. It uses none of the formula's own
// gradient, and so is the reference for that.
#ifndef HOGPEN_ENGINES_TORCH_FORMULA_H_
#define HOGPEN_ENGINES_TORCH_FORMULA_H_

#include <ATen/core/Tensor.h>

#include <vector>

#include "objectives/formula.h"

namespace hogpen {

// The loss's figures, each of rows x 1. `labels` has a tensor of rows x width for each of its
// columns.
std::vector<at::Tensor> LossFigures(const Formula& loss, const at::Tensor& outputs,
                                    const std::vector<at::Tensor>& labels,
                                    const Coefficients& coefficients);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_FORMULA_H_
