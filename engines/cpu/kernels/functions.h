// The entries of one build's Kernels table. kernels.h says what each does.
#ifndef HOGPEN_ENGINES_CPU_KERNELS_FUNCTIONS_H_
#define HOGPEN_ENGINES_CPU_KERNELS_FUNCTIONS_H_

#include <cstdint>

#include "engines/cpu/kernels/kernels.h"

namespace hogpen::cpu::HOGPEN_ISA {

void Multiply(const Product& product);
void Dot(const DotProducts& products);
void Transpose(const Transposition& transposition);
void SumRows(const float* x, int64_t rows, int64_t columns, float* sums);

void Normalize(const Normalization& norm, const float* bias, bool relu, float* y);
void NormalizeBackward(const Normalization& norm, const float* dy, float* dx, float* dweight,
                       float* dbias);

void Relu(const float* x, int64_t size, float* y);
void ReluBackward(const float* y, const float* dy, int64_t size, float* dx);
void Tanh(const float* x, int64_t size, float* y);
void TanhBackward(const float* y, const float* dy, int64_t size, float* dx);

void ScaleFloats(const float* x, int64_t size, float scale, float* y);
void ScaleBytes(const uint8_t* x, int64_t size, float scale, float* y);
bool AllFinite(const float* x, int64_t size);
double SumSquares(const float* x, int64_t size);
void ApplyUpdate(const Update& update);

}  // namespace hogpen::cpu::HOGPEN_ISA

#endif  // HOGPEN_ENGINES_CPU_KERNELS_FUNCTIONS_H_
