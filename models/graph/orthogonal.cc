#include "models/graph/orthogonal.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "common/random.h"

namespace hogpen {
namespace {

// Rows are padded to a multiple of this, and go in blocks of it, so that the compiler uses vectors.
constexpr int64_t kBlock = 16;

float Dot(const float* a, const float* b, int64_t size) {
  std::array<float, kBlock> sums{};
  for (int64_t first = 0; first < size; first += kBlock) {
    for (int64_t i = 0; i < kBlock; ++i) sums[i] += a[first + i] * b[first + i];
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

void Subtract(float* __restrict row, const float* __restrict other, float times, int64_t size) {
  for (int64_t first = 0; first < size; first += kBlock) {
    for (int64_t i = 0; i < kBlock; ++i) row[first + i] -= times * other[first + i];
  }
}

// Its rows are orthonormal, or its columns if it has more rows than those. By Gram-Schmidt.
void Draw(std::span<float> matrix, int64_t rows, float gain, Random& random) {
  const int64_t columns = std::ssize(matrix) / rows;
  const int64_t count = std::min(rows, columns);
  const int64_t length = std::max(rows, columns);
  const int64_t stride = (length + kBlock - 1) / kBlock * kBlock;
  std::vector<float> basis(count * stride);
  for (int64_t index = 0; index < count; ++index) {
    float* const vector = &basis[index * stride];
    for (float norm = 0; !(norm > 0);) {
      std::generate_n(vector, length, [&] { return random.Normal(); });
      for (const float* other = basis.data(); other < vector; other += stride) {
        Subtract(vector, other, Dot(vector, other, stride), stride);
      }
      norm = std::sqrt(Dot(vector, vector, stride));
      for (int64_t i = 0; i < length; ++i) vector[i] /= norm;
    }
    for (int64_t i = 0; i < length; ++i) {
      matrix[rows <= columns ? (index * columns) + i : (i * columns) + index] = gain * vector[i];
    }
  }
}

}  // namespace

void InitializeOrthogonally(const SharedModel& model, uint64_t seed) {
  Random random(StreamKey{.seed = seed, .purpose = Purpose::kWeights, .index = 1});
  for (const Parameter& parameter : model.architecture().graph().parameters()) {
    const std::vector<NamedTensor> named = parameter.Named();
    for (size_t i = 0; i < parameter.parts.size(); ++i) {
      const std::optional<float> gain = parameter.parts[i].gain;
      if (!gain) continue;
      const TensorSlot& slot = named[i].slot;
      const std::span<float> values =
          model.weights(Weights::kOnline).subspan(slot.offset, slot.size);
      std::ranges::fill(values, 0.0F);
      if (*gain > 0) Draw(values, slot.shape[0], *gain, random);
    }
  }
}

}  // namespace hogpen
