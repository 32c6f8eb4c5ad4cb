// Both passes of operations that others are made of too.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_OPERATIONS_VALUES_H_
#define HOGPEN_ENGINES_CUDA_FUSED_OPERATIONS_VALUES_H_

#include <cstddef>

#include "engines/cuda/fused/schedule.h"

namespace hogpen::fused {

// One of the node's tensors, for every row.
Value& RepeatTensor(Schedule& schedule, const Node& node, size_t tensor);
// The sum or the product of two values.
Value& Combine(Schedule& schedule, Value& first, Value& second, bool adds);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_OPERATIONS_VALUES_H_
