// Both passes of a softmax.
#include "engines/cpu/kernels/exponential.h"
#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

// It passes over a NaN.
float LargestOfRow(const float* x, int64_t size) {
  Vector largest = Broadcast(-__builtin_inff());
  ForEachVector(size, [&](int64_t i, auto part) {
    const Vector value = part.Clip(Broadcast(1)) > 0 ? Load(x + i) : largest;
    largest = value > largest ? value : largest;
  });
  float lanes[kLanes];
  Store(largest, lanes);
  Quad quad = Load<Quad>(lanes);
  for (int i = 4; i < kLanes; i += 4) {
    const Quad other = Load<Quad>(lanes + i);
    quad = other > quad ? other : quad;
  }
  const Quad upper = __builtin_shufflevector(quad, quad, 2, 3, 2, 3);
  quad = upper > quad ? upper : quad;
  return quad[0] > quad[1] ? quad[0] : quad[1];
}

}  // namespace

void Softmax(const float* x, int64_t rows, int64_t size, float* y) {
  for (int64_t row = 0; row < rows; ++row, x += size, y += size) {
    const float largest = LargestOfRow(x, size);
    Vector sum{};
    ForEachVector(size, [&](int64_t i, auto part) {
      const Vector shifted = Load(x + i) - largest;
      // Exp never reaches zero, which a masked value must.
      const Vector power = shifted < -87.0F ? Vector{} : Exp(shifted);
      sum += part.Clip(power);
      part.Put(power, y + i);
    });
    const float share = 1.0F / Sum(sum);
    ForEachVector(size, [&](int64_t i, auto part) { part.Put(Load(y + i) * share, y + i); });
  }
}

void SoftmaxBackward(const float* y, const float* dy, int64_t rows, int64_t size, float* dx) {
  for (int64_t row = 0; row < rows; ++row, y += size, dy += size, dx += size) {
    Vector products{};
    ForEachVector(size,
                  [&](int64_t i, auto part) { products += part.Clip(Load(y + i) * Load(dy + i)); });
    const float expected = Sum(products);
    ForEachVector(size, [&](int64_t i, auto part) {
      part.Put(Load(y + i) * (Load(dy + i) - expected), dx + i);
    });
  }
}

}  // namespace hogpen::cpu::HOGPEN_ISA
