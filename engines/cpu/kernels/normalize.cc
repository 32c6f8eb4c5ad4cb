// Both passes of a layer norm, or of an RMS norm.
#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {

void Normalize(const Normalization& norm, const float* bias, bool relu, float* y) {
  const auto [rows, size, epsilon, inputs, weight, means, inverse_deviations, rms] = norm;
  const float* const weights = weight;
  const float share = 1.0F / static_cast<float>(size);
  // Each pass takes several rows, whose long chains of dependent steps then overlap.
  const int64_t group = Max(1, 2048 / size);
  for (int64_t first = 0; first < rows; first += group) {
    const int64_t end = Min(first + group, rows);
    for (int64_t row = first; row < end; ++row) {
      means[row] = 0;
      if (rms) continue;
      const float* x = inputs + (row * size);
      // Summing around a member is exact for a constant row, where an error would be magnified.
      const float pivot = x[0];
      Vector sum{};
      ForEachVector(size, [&](int64_t i, auto part) { sum += part.Clip(Load(x + i) - pivot); });
      means[row] = pivot + (Sum(sum) * share);
    }
    for (int64_t row = first; row < end; ++row) {
      const float* x = inputs + (row * size);
      const float mean = means[row];
      Vector squares{};
      ForEachVector(size, [&](int64_t i, auto part) {
        const Vector centered = part.Clip(Load(x + i) - mean);
        squares += centered * centered;
      });
      inverse_deviations[row] = 1.0F / __builtin_sqrtf((Sum(squares) * share) + epsilon);
    }
    for (int64_t row = first; row < end; ++row) {
      const float* x = inputs + (row * size);
      float* out = y + (row * size);
      const float mean = means[row];
      const float scale = inverse_deviations[row];
      ForEachVector(size, [&](int64_t i, auto part) {
        const Vector value = ((Load(x + i) - mean) * scale * Load(weights + i)) + Load(bias + i);
        part.Put(relu ? Rectify(value) : value, out + i);
      });
    }
  }
}

void NormalizeBackward(const Normalization& norm, const float* dy, float* dx, float* dweight,
                       float* dbias) {
  const int64_t size = norm.size;
  const float* const weight = norm.weight;
  const float share = 1.0F / static_cast<float>(size);
  __builtin_memset(dweight, 0, size * sizeof(float));
  __builtin_memset(dbias, 0, size * sizeof(float));
  for (int64_t row = 0; row < norm.rows; ++row, dy += size) {
    const float* x = norm.x + (row * size);
    const float mean = norm.mean[row];
    const float scale = norm.inverse_deviation[row];
    Vector sum{};
    Vector projection{};
    ForEachVector(size, [&](int64_t i, auto part) {
      const Vector normalized = part.Clip((Load(x + i) - mean) * scale);
      const Vector gradient = Load(dy + i);
      const Vector weighted = part.Clip(gradient * Load(weight + i));
      sum += weighted;
      projection += weighted * normalized;
      part.Put(Load(dweight + i) + (gradient * normalized), dweight + i);
      part.Put(Load(dbias + i) + gradient, dbias + i);
    });
    if (dx == nullptr) continue;
    const float shift = norm.rms ? 0 : Sum(sum) * share;
    const float slope = Sum(projection) * share * scale;
    float* out = dx + (row * size);
    ForEachVector(size, [&](int64_t i, auto part) {
      // Clipping rounds the product as it was rounded above, so that a row of one value gets zero.
      const Vector weighted = part.Clip(Load(dy + i) * Load(weight + i));
      part.Put((weighted - shift - ((Load(x + i) - mean) * slope)) * scale, out + i);
    });
  }
}

}  // namespace hogpen::cpu::HOGPEN_ISA
