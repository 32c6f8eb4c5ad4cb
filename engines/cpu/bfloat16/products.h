// Kernels::multiply and Kernels::dot with AMX, for a table that otherwise has AVX-512's kernels.
//
// Operands and results are floats. Both operands are rounded to bfloat16 on the way, and sums are
// in float32. A product that is thin, or whose operand is scattered, stays in float32 altogether.
#ifndef HOGPEN_ENGINES_CPU_BFLOAT16_PRODUCTS_H_
#define HOGPEN_ENGINES_CPU_BFLOAT16_PRODUCTS_H_

#include "engines/cpu/kernels/kernels.h"

namespace hogpen::cpu {

// These need EnableAmx, of common/machine/machine.h.
namespace amx {
void Multiply(const Gemm& gemm);
void Dot(const DotProducts& products);
}  // namespace amx

// For tests: the same tiles, from instructions that every machine has.
namespace emulated_amx {
void Multiply(const Gemm& gemm);
void Dot(const DotProducts& products);
}  // namespace emulated_amx

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_BFLOAT16_PRODUCTS_H_
