// Conversions, sums and products.
#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

// Sums Vectors vectors of columns, of which the last may be partial.
template <int Vectors>
void SumColumns(const float* x, int64_t rows, int64_t stride, int64_t columns, float* sums) {
  // Sums of a few rows at a time round less than one long sum.
  constexpr int64_t kBlock = 128;
  Vector totals[Vectors] = {};
  for (int64_t first = 0; first < rows; first += kBlock) {
    Vector block[Vectors] = {};
    for (int64_t row = first; row < Min(first + kBlock, rows); ++row) {
      for (int v = 0; v < Vectors; ++v) block[v] += Load(x + (row * stride) + (v * kLanes));
    }
    for (int v = 0; v < Vectors; ++v) totals[v] += block[v];
  }
  for (int v = 0; v < Vectors; ++v) {
    StoreLanes(FirstLanes(columns - (v * kLanes)), totals[v], sums + (v * kLanes));
  }
}

}  // namespace

void SumRows(const float* x, int64_t rows, int64_t columns, int64_t stride, float* sums) {
  int64_t j = 0;
  for (; columns - j > 3 * kLanes; j += 4 * kLanes) {
    SumColumns<4>(x + j, rows, stride, columns - j, sums + j);
  }
  for (; columns - j > kLanes; j += 2 * kLanes) {
    SumColumns<2>(x + j, rows, stride, columns - j, sums + j);
  }
  if (j < columns) SumColumns<1>(x + j, rows, stride, columns - j, sums + j);
}

void SumRuns(const float* x, int64_t runs, int64_t length, float scale, float* sums) {
  for (int64_t run = 0; run < runs; run += 4) {
    Vector totals[4] = {};
    ForEachVector(length, [&](int64_t i, auto part) {
      for (int k = 0; k < 4; ++k)
        totals[k] += part.Clip(Load(x + (Min(run + k, runs - 1) * length) + i));
    });
    const Quad four = SumEach(totals) * scale;
    if (run + 4 <= runs) {
      Store(four, sums + run);
    } else {
      for (int k = 0; run + k < runs; ++k) sums[run + k] = four[k];
    }
  }
}

void FillRuns(const float* values, int64_t runs, int64_t length, float scale, float* y) {
  const int64_t size = runs * length;
  for (int64_t run = 0; run < runs; ++run) {
    const Vector value = Broadcast(values[run] * scale);
    // What reaches into later runs is overwritten.
    for (int64_t at = run * length; at < (run + 1) * length; at += kLanes)
      at + kLanes <= size ? Store(value, y + at) : StoreLanes(FirstLanes(size - at), value, y + at);
  }
}

void Add(const float* x, const float* other, int64_t size, float* y) {
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) Store(Load(x + i) + Load(other + i), y + i);
  for (; i < size; ++i) y[i] = x[i] + other[i];
}

void Times(const float* x, const float* other, int64_t size, float* y) {
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) Store(Load(x + i) * Load(other + i), y + i);
  for (; i < size; ++i) y[i] = x[i] * other[i];
}

void ScaleFloats(const float* x, int64_t size, float scale, float* y) {
  if (size < kLanes) {
    for (int64_t i = 0; i < size; ++i) y[i] = x[i] * scale;
    return;
  }
  // The last vector may overlap the one before.
  const Vector last = Load(x + size - kLanes);
  for (int64_t i = 0; i + kLanes < size; i += kLanes) Store(Load(x + i) * scale, y + i);
  Store(last * scale, y + size - kLanes);
}

void ScaleBytes(const uint8_t* x, int64_t size, float scale, float* y) {
  for (int64_t i = 0; i < size; ++i) y[i] = static_cast<float>(x[i]) * scale;
}

bool AllFinite(const float* x, int64_t size) {
  int32_t failed = 0;
  for (int64_t i = 0; i < size; ++i) failed |= __builtin_isfinite(x[i]) ? 0 : 1;
  return failed == 0;
}

double SumSquares(const float* x, int64_t size) {
  constexpr int64_t kBlock = 32 * kLanes;
  double total = 0;
  for (; size % kLanes != 0; --size) total += x[size - 1] * x[size - 1];
  for (int64_t first = 0; first < size; first += kBlock) {
    Vector sum{};
    for (int64_t i = first; i < Min(first + kBlock, size); i += kLanes) {
      const Vector value = Load(x + i);
      sum += value * value;
    }
    total += Sum(sum);
  }
  return total;
}

}  // namespace hogpen::cpu::HOGPEN_ISA
