// Both passes of a layer norm, or of an RMS norm.
#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {

namespace {

// Rows whose statistics are found together. They are the lanes of a Quad, and share the steps that
// add up a vector, take a root and divide.
constexpr int kNormRows = 4;

// The sum over each row of `term`, which gets a vector of it less that row's `center`.
template <typename Term>
[[gnu::always_inline]] inline Quad SumAround(const float* const (&x)[kNormRows], Quad center,
                                             int64_t size, Term term) {
  Vector sums[kNormRows] = {};
  ForEachVector(size, [&](int64_t i, auto part) {
    for (int r = 0; r < kNormRows; ++r) sums[r] += term(part.Clip(Load(x[r] + i) - center[r]));
  });
  return SumEach(sums);
}

template <bool Rectified>
void NormalizeRows(const Normalization& norm, const float* bias, float* y) {
  const int64_t size = norm.size;
  const float* const weight = norm.weight;
  const float share = 1.0F / static_cast<float>(size);
  // Each pass takes several rows, whose long chains of dependent steps then overlap.
  const int64_t group = Max(1, 512 / size) * kNormRows;
  for (int64_t first = 0; first < norm.rows; first += group) {
    const int64_t end = Min(first + group, norm.rows);
    // The last row stands in for those that a Quad lacks.
    const auto for_each_quad = [&](auto step) {
      for (int64_t row = first; row < end; row += kNormRows) {
        int64_t at[kNormRows];
        const float* x[kNormRows];
        for (int r = 0; r < kNormRows; ++r) {
          at[r] = Min(row + r, end - 1) * size;
          x[r] = norm.x + at[r];
        }
        step(row, at, x);
      }
    };
    for_each_quad([&](int64_t row, auto& /*at*/, auto& x) {
      if (norm.rms) return Store(Quad{}, norm.mean + row);
      // Summing around a member is exact for a constant row, where an error would be magnified.
      const Quad pivot = {*x[0], *x[1], *x[2], *x[3]};
      Store(pivot + (SumAround(x, pivot, size, [](Vector v) { return v; }) * share),
            norm.mean + row);
    });
    for_each_quad([&](int64_t row, auto& /*at*/, auto& x) {
      const Quad squares =
          SumAround(x, Load<Quad>(norm.mean + row), size, [](Vector v) { return v * v; });
      Quad deviations = (squares * share) + norm.epsilon;
      for (int i = 0; i < 4; ++i) deviations[i] = __builtin_sqrtf(deviations[i]);
      Store(1.0F / deviations, norm.inverse_deviation + row);
    });
    for_each_quad([&](int64_t row, auto& at, auto& x) {
      const auto mean = Load<Quad>(norm.mean + row);
      const auto scale = Load<Quad>(norm.inverse_deviation + row);
      ForEachVector(size, [&](int64_t i, auto part) {
        const Vector gain = Load(weight + i);
        const Vector shift = Load(bias + i);
        for (int r = 0; r < kNormRows; ++r) {
          const Vector value = ((Load(x[r] + i) - mean[r]) * scale[r] * gain) + shift;
          part.Put(Rectified ? Rectify(value) : value, y + at[r] + i);
        }
      });
    });
  }
}

// For `Rows` rows from `row` on. Each step over the weights' gradients serves them all.
template <int Rows>
void NormalizeRowsBackward(const Normalization& norm, int64_t row, const float* dy, float* dx,
                           float* dweight, float* dbias) {
  const int64_t size = norm.size;
  const float* const weight = norm.weight;
  const float* const x = norm.x + (row * size);
  const float share = 1.0F / static_cast<float>(size);
  const auto mean = Load<Quad>(norm.mean + row);
  const auto scale = Load<Quad>(norm.inverse_deviation + row);
  dy += row * size;
  Vector sums[kNormRows] = {};
  Vector projections[kNormRows] = {};
  ForEachVector(size, [&](int64_t i, auto part) {
    const Vector gain = Load(weight + i);
    Vector of_weight = Load(dweight + i);
    Vector of_bias = Load(dbias + i);
    for (int r = 0; r < Rows; ++r) {
      const Vector normalized = part.Clip((Load(x + (r * size) + i) - mean[r]) * scale[r]);
      const Vector gradient = Load(dy + (r * size) + i);
      const Vector weighted = part.Clip(gradient * gain);
      sums[r] += weighted;
      projections[r] += weighted * normalized;
      of_weight += gradient * normalized;
      of_bias += gradient;
    }
    part.Put(of_weight, dweight + i);
    part.Put(of_bias, dbias + i);
  });
  if (dx == nullptr) return;
  dx += row * size;
  const Quad shift = norm.rms ? Quad{} : SumEach(sums) * share;
  const Quad slope = SumEach(projections) * share * scale;
  ForEachVector(size, [&](int64_t i, auto part) {
    const Vector gain = Load(weight + i);
    for (int r = 0; r < Rows; ++r) {
      const int64_t at = (r * size) + i;
      // Clipping rounds the product as it was rounded above, so that a row of one value gets zero.
      const Vector weighted = part.Clip(Load(dy + at) * gain);
      part.Put((weighted - shift[r] - ((Load(x + at) - mean[r]) * slope[r])) * scale[r], dx + at);
    }
  });
}

}  // namespace

void Normalize(const Normalization& norm, const float* bias, bool relu, float* y) {
  relu ? NormalizeRows<true>(norm, bias, y) : NormalizeRows<false>(norm, bias, y);
}

void NormalizeBackward(const Normalization& norm, const float* dy, float* dx, float* dweight,
                       float* dbias) {
  __builtin_memset(dweight, 0, norm.size * sizeof(float));
  __builtin_memset(dbias, 0, norm.size * sizeof(float));
  int64_t row = 0;
  for (; row + kNormRows <= norm.rows; row += kNormRows)
    NormalizeRowsBackward<kNormRows>(norm, row, dy, dx, dweight, dbias);
  for (; row < norm.rows; ++row) NormalizeRowsBackward<1>(norm, row, dy, dx, dweight, dbias);
}

}  // namespace hogpen::cpu::HOGPEN_ISA
