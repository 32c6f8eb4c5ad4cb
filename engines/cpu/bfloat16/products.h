// AVX-512's kernels, but with Kernels::multiply and Kernels::dot in bfloat16.
//
// Operands and results are floats. Both operands are rounded to bfloat16 on the way, and sums are
// in float32. A product that is thin, or whose operand is scattered, stays in float32 altogether.
#ifndef HOGPEN_ENGINES_CPU_BFLOAT16_PRODUCTS_H_
#define HOGPEN_ENGINES_CPU_BFLOAT16_PRODUCTS_H_

#include <cstdint>

#include "engines/cpu/kernels/kernels.h"

namespace hogpen::cpu {

// What multiplies. kAmx needs EnableAmx, of common/machine/machine.h.
enum class Bfloat16Unit : uint8_t { kAmx, kVectors };

// This needs AVX-512 BF16.
namespace amx {
Kernels RoundingKernels(Bfloat16Unit unit);
}  // namespace amx

// For tests: the same, from instructions that every machine has.
namespace emulated_amx {
Kernels RoundingKernels(Bfloat16Unit unit);
}  // namespace emulated_amx

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_BFLOAT16_PRODUCTS_H_
