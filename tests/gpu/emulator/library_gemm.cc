// Stands in for cuBLASLt, for smaller products than that is used for.
#include "engines/cuda/fused/library_gemm.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>

#include "gpu/launch.h"
#include "tests/gpu/emulator/block.h"

namespace hogpen::fused {
namespace {

float ValueAt(const LibraryGemm::Matrix& matrix, int64_t row, int64_t column) {
  const int64_t index =
      matrix.transposed ? (column * matrix.pitch) + row : (row * matrix.pitch) + column;
  if (!matrix.values.bf16) return static_cast<const float*>(matrix.values.data)[index];
  return std::bit_cast<float>(uint32_t{static_cast<const uint16_t*>(matrix.values.data)[index]}
                              << 16);
}

void MultiplyOnHost(const LibraryGemm& gemm) {
  const Tensor& result = gemm.result.values;
  for (int64_t i = 0; i < gemm.rows * gemm.columns; ++i) {
    const int64_t row = i / gemm.columns;
    const int64_t column = i % gemm.columns;
    float sum = gemm.bias != nullptr
                    ? ValueAt({{const_cast<void*>(gemm.bias), result.bf16}}, 0, column)
                    : 0;
    for (int64_t k = 0; k < gemm.depth; ++k)
      sum += ValueAt(gemm.left, row, k) * ValueAt(gemm.right, k, column);
    if (gemm.relu && sum < 0) sum = 0;
    const int64_t index = (row * gemm.result.pitch) + column;
    if (result.bf16) {
      static_cast<uint16_t*>(result.data)[index] = (std::bit_cast<uint32_t>(sum) + 0x8000) >> 16;
    } else {
      static_cast<float*>(result.data)[index] = sum;
    }
  }
}

void LibraryKernel(const LibraryGemm& gemm) {
  if (emulator::Here().thread.x == 0) MultiplyOnHost(gemm);
}

}  // namespace

bool LibraryGemm::Suits(int64_t rows, int64_t columns, int64_t depth) {
  return std::min({rows, columns, depth}) >= 20;
}

std::function<void(cudaStream_t)> LibraryGemm::Plan(gpu::DeviceArena& /*arena*/) const {
  return [gemm = *this](cudaStream_t stream) {
    gpu::LaunchKernel(reinterpret_cast<const void*>(LibraryKernel), {.threads = kWarp}, &gemm,
                      sizeof(gemm), stream);
  };
}

}  // namespace hogpen::fused
