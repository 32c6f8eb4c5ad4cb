// The entries of one build's Kernels table. kernels.h says what each does.
#ifndef HOGPEN_ENGINES_CPU_KERNELS_FUNCTIONS_H_
#define HOGPEN_ENGINES_CPU_KERNELS_FUNCTIONS_H_

#include <cstdint>

#include "engines/cpu/kernels/kernels.h"

namespace hogpen::cpu::HOGPEN_ISA {

void Multiply(const Gemm& gemm);
void Dot(const DotProducts& products);
void Transpose(const Transposition& transposition);
void SumRows(const float* x, int64_t rows, int64_t columns, int64_t stride, float* sums);
void SumRuns(const float* x, int64_t runs, int64_t length, float scale, float* sums);
void FillRuns(const float* values, int64_t runs, int64_t length, float scale, float* y);

void Normalize(const Normalization& norm, const float* bias, bool relu, float* y);
void NormalizeBackward(const Normalization& norm, const float* dy, float* dx, float* dweight,
                       float* dbias);

void Softmax(const float* x, int64_t rows, int64_t size, float* y);
void SoftmaxBackward(const float* y, const float* dy, int64_t rows, int64_t size, float* dx);

void ApplyActivation(const Activation& activation, const float* x, int64_t size, float* y);
void ActivationBackward(const Activation& activation, const float* x, const float* y,
                        const float* dy, int64_t size, float* dx);
void FillRandomMask(const RandomMask& mask, const float* keys, int64_t rows, float* y);
void Pool(const Pooling& pooling, const float* x, float* y);
void PoolBackward(const Pooling& pooling, const float* dy, float* dx);

void Gru(const Cell& cell, float* hidden);
void MinGru(const Cell& cell, float* hidden);
void Lstm(const Cell& cell, float* hidden);
void GruBackward(const Cell& cell, float* hidden);
void MinGruBackward(const Cell& cell, float* hidden);
void LstmBackward(const Cell& cell, const float* hidden, float* cells);

void Add(const float* x, const float* other, int64_t size, float* y);
void Times(const float* x, const float* other, int64_t size, float* y);
void ScaleFloats(const float* x, int64_t size, float scale, float* y);
void ScaleBytes(const uint8_t* x, int64_t size, float scale, float* y);
bool AllFinite(const float* x, int64_t size);
double SumSquares(const float* x, int64_t size);
void ApplyUpdate(const Update& update);
void RunFormula(const FormulaChunk& chunk);

}  // namespace hogpen::cpu::HOGPEN_ISA

#endif  // HOGPEN_ENGINES_CPU_KERNELS_FUNCTIONS_H_
