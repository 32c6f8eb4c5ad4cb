// The gradient of a linear layer's or a convolution's weights, as parts for Collect to add up.
// engines/cuda/fused/jobs/tiled_gemm.cc writes the calls, with all but the addresses as constants.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_WEIGHT_TILES_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_WEIGHT_TILES_H_

#include <cstddef>
#include <cstdint>

#include "engines/cuda/kernels/gemm.h"
#include "engines/cuda/kernels/patch_loader.h"
#include "engines/cuda/kernels/region.h"
#include "engines/cuda/kernels/tiles.h"

namespace hogpen::fused {

// kRows of kWidth columns, in a stage's memory.
template <typename T, int kRows, int kWidth>
struct Strip {
  static constexpr int kChunks = kWidth * sizeof(T) / 16;
  static constexpr int kLines = Least(kGemmThreads / kChunks, +kRows);  // That are copied at once.
  static constexpr int kStride = (kChunks + 1) * 16;
  static constexpr int kBytes = kRows * kStride;

  __device__ Strip(const Patches& patches, int first)
      : patches(patches),
        tap(patches, first + static_cast<int>(threadIdx.x % kChunks * 16 / sizeof(T))) {}

  __device__ void Fetch(std::byte* memory, int first) const {
    const int own = static_cast<int>(threadIdx.x / kChunks);
    if (own >= kLines) return;
#pragma unroll
    for (int top = 0; top < kRows; top += kLines) {
      const int line = top + own;
      if (top + kLines > kRows && line >= kRows) break;
      StartWindow<T>(memory + (line * kStride) + (threadIdx.x % kChunks * 16), patches, tap,
                     Window(patches, first + line),
                     patches.rows % kRows == 0 || first + line < patches.rows);
    }
  }
  template <Side kSide>
  __device__ static Fragment<T> FragmentAt(const std::byte* memory, int row, int column) {
    return LoadFragmentTransposed<T, kSide>(memory + (row * kStride) + (column * sizeof(T)),
                                            kStride);
  }

  Patches patches;
  Tap tap;
};

// Adds the sums of the kDeep warps that share a tile, in the first of them.
template <int kDeep, typename Sums>
__device__ void JoinWarps(Sums& sums) {
  constexpr int kSharers = kGemmThreads / kDeep;
  float* const own = reinterpret_cast<float*>(SharedMemory()) + (threadIdx.x % kSharers);
#pragma unroll 1
  for (unsigned other = 1; other < kDeep; ++other) {
    __syncthreads();
    if (threadIdx.x / kSharers == other)
      sums.ForEachSum([&](int i, const float& sum) { own[i * kSharers] = sum; });
    __syncthreads();
    if (threadIdx.x < kSharers)
      sums.ForEachSum([&](int i, float& sum) { sum += own[i * kSharers]; });
  }
}

// A warp has kTall x kWide tiles. A block's warps lie kDown x kAcross, and any more share the rows
// of each stage, which has kRows.
template <typename T, int kTall, int kWide, int kDown, int kAcross, int kRows, int kStages>
__device__ __forceinline__ void MultiplyForWeights(const WeightGemm& gemm) {
  constexpr int kDeep = kGemmThreads / kWarp / kDown / kAcross;
  constexpr int kOutputs = 16 * kTall * kDown;
  constexpr int kColumns = 16 * kWide * kAcross;
  using Gradients = Strip<T, kRows, kOutputs>;
  using Inputs = Strip<T, kRows, kColumns>;
  const int outputs = gemm.gradients.columns;
  const int columns = gemm.inputs.columns;
  const unsigned across = CeilDivide(columns, kColumns);
  const unsigned tiles = across * CeilDivide(outputs, kOutputs);
  const int64_t part = blockIdx.x / tiles;
  const int top = static_cast<int>(blockIdx.x % tiles / across * kOutputs);
  const int first = static_cast<int>(blockIdx.x % across * kColumns);
  const Gradients gradients(gemm.gradients, top);
  const Inputs inputs(gemm.inputs, first);
  const int64_t all_stages = CeilDivide(gemm.inputs.rows, kRows);
  const auto first_stage = static_cast<int>(all_stages * part / gemm.parts);
  const auto memory = [](int slot) {
    return SharedMemory() + (slot * (Gradients::kBytes + Inputs::kBytes));
  };
  const int warp_row = WarpIndex() % kDown * kTall * 16;
  const int warp_column = WarpIndex() / kDown % kAcross * kWide * 16;
  const int deep = WarpIndex() / (kDown * kAcross);

  Tiles<kTall, kWide> sums;
  Tiles<kTall, 1> biases;
  Pipeline<kStages>(
      static_cast<int>(all_stages * (part + 1) / gemm.parts) - first_stage,
      [&](int stage, int slot) {
        gradients.Fetch(memory(slot), (first_stage + stage) * kRows);
        inputs.Fetch(memory(slot) + Gradients::kBytes, (first_stage + stage) * kRows);
      },
      [&](int slot) {
#pragma unroll
        for (int step = 0; step < kRows / kDepth<T>; step += kDeep) {
          const int row = (step + deep) * kDepth<T>;
          sums.Add(
              [&](int i) {
                const auto own =
                    Gradients::template FragmentAt<kLeft>(memory(slot), row, warp_row + (16 * i));
                if (gemm.biases != nullptr) biases.tiles[i][0].AddRows(own);
                return own;
              },
              [&](int j) {
                return Inputs::template FragmentAt<kRight>(memory(slot) + Gradients::kBytes, row,
                                                           warp_column + (16 * j));
              });
        }
      });
  JoinWarps<kDeep>(sums);
  if (gemm.biases != nullptr) JoinWarps<kDeep>(biases);
  if (deep > 0) return;

  sums.Write(gemm.weights + (part * outputs * columns), top + warp_row, first + warp_column,
             outputs, columns);
  if (gemm.biases != nullptr && first + warp_column == 0)
    biases.WriteColumn(gemm.biases + (part * outputs), top + warp_row, outputs);
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_WEIGHT_TILES_H_
