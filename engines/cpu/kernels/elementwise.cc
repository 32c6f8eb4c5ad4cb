// Activations, conversions and sums.
#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

// tanh(x) = e / (e + 2) with e = exp(2x) - 1, which keeps its relative accuracy near zero.
Vector TanhOf(Vector x) {
  const Vector limit = Broadcast(20.0F);  // Beyond it the result rounds to one.
  Vector t = x + x;
  t = limit < t ? limit : t;
  t = -limit > t ? -limit : t;

  // t = n ln 2 + r. Adding 1.5 * 2^23 rounds n into the low bits.
  constexpr float kRounder = 0x1.8p23F;
  const Vector shifted = (t * 1.44269504F) + kRounder;
  const Vector n = shifted - kRounder;
  const Vector r = (t - (n * 0.693359375F)) + (n * 2.12194440e-4F);
  const auto power =
      __builtin_bit_cast(Vector, ((__builtin_bit_cast(Integers, shifted) + 127) & 255) << 23);

  // Taylor's series, for |r| up to ln 2 / 2.
  Vector series = (r * (1.0F / 5040)) + (1.0F / 720);
  series = (series * r) + (1.0F / 120);
  series = (series * r) + (1.0F / 24);
  series = (series * r) + (1.0F / 6);
  series = (series * r) + 0.5F;
  series = (series * r * r) + r;

  const Vector e = (power * series) + (power - 1.0F);
  return e / (e + 2.0F);
}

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

void SumRows(const float* x, int64_t rows, int64_t columns, float* sums) {
  int64_t j = 0;
  for (; columns - j > 3 * kLanes; j += 4 * kLanes) {
    SumColumns<4>(x + j, rows, columns, columns - j, sums + j);
  }
  for (; columns - j > kLanes; j += 2 * kLanes) {
    SumColumns<2>(x + j, rows, columns, columns - j, sums + j);
  }
  if (j < columns) SumColumns<1>(x + j, rows, columns, columns - j, sums + j);
}

void Relu(const float* x, int64_t size, float* y) {
  for (int64_t i = 0; i < size; i += kLanes) Store(Rectify(Load(x + i)), y + i);
}

void ReluBackward(const float* y, const float* dy, int64_t size, float* dx) {
  for (int64_t i = 0; i < size; i += kLanes) {
    Store(Load(y + i) <= Vector{} ? Vector{} : Load(dy + i), dx + i);
  }
}

void Tanh(const float* x, int64_t size, float* y) {
  for (int64_t i = 0; i < size; i += kLanes) Store(TanhOf(Load(x + i)), y + i);
}

void TanhBackward(const float* y, const float* dy, int64_t size, float* dx) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const Vector output = Load(y + i);
    Store(Load(dy + i) * (1.0F - (output * output)), dx + i);
  }
}

void ScaleFloats(const float* x, int64_t size, float scale, float* y) {
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) Store(Load(x + i) * scale, y + i);
  for (; i < size; ++i) y[i] = x[i] * scale;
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
