// A block's tile of a Gemm. engines/cuda/fused/jobs/tiled_gemm.cc writes the calls, with all but
// the addresses as constants.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_GEMM_TILES_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_GEMM_TILES_H_

#include <cstddef>
#include <cstdint>

#include "engines/cuda/kernels/gemm.h"
#include "engines/cuda/kernels/patch_loader.h"
#include "engines/cuda/kernels/region_values.h"
#include "engines/cuda/kernels/tiles.h"

namespace hogpen::fused {

// Tells the compiler that an address is not null, and what it is a multiple of.
template <int kBytes>
__device__ __forceinline__ void* Given(void* pointer) {
  if (pointer == nullptr) __builtin_unreachable();
  return __builtin_assume_aligned(pointer, kBytes);
}

template <int kRows, int kColumns>
struct Results {
  static constexpr int kStride = kColumns + 8;
  __device__ float* at(int row, int column) const { return values + (row * kStride) + column; }

  float* values;
};

// Adds up the results of the blocks that share a tile. True in the last of them to come.
template <int kShares, int kSide>
__device__ bool JoinShares(const Results<kSide, kSide>& results, GemmWorkspace& workspace) {
  __shared__ bool last;
  const auto own = [&](int i) { return results.at(i / kSide, i % kSide); };
  const unsigned tile = blockIdx.x / kShares;
  for (int i = threadIdx.x; i < kSide * kSide; i += kGemmThreads)
    workspace.partial[blockIdx.x][i] = *own(i);
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) last = atomicInc(workspace.arrivals + tile, kShares - 1) == kShares - 1;
  __syncthreads();
  if (!last) return false;
  __threadfence();
  Eight sums;
#pragma unroll 4
  for (unsigned share = 0; share < kShares; ++share) {
#pragma unroll
    for (int i = 0; i < 8; ++i)
      sums[i] +=
          __ldcg(&workspace.partial[(tile * kShares) + share][threadIdx.x + (i * kGemmThreads)]);
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) *own(threadIdx.x + (i * kGemmThreads)) = sums[i];
  __syncthreads();
  return true;
}

template <typename Math, int kRows, int kColumns>
__device__ __forceinline__ void FinishTile(const Gemm& gemm,
                                           const Results<kRows, kColumns>& results, int top,
                                           int first) {
  constexpr int kAcross = kColumns / 8;
  constexpr int kDown = kGemmThreads / kAcross;
  const int column = static_cast<int>(threadIdx.x % kAcross * 8);
  int left = gemm.outputs - first - column;
  if (left <= 0 || threadIdx.x >= kDown * kAcross) return;
  const PixelBlocks& blocks = gemm.blocks;
  const int padded = (blocks.channels + 7) / 8 * 8;
  const int pixel = blocks.stride > 1 ? (first + column) / padded : 0;
  const int channel = first + column - (pixel * padded);
  const int down = (pixel / blocks.stride) - blocks.padding;
  const int across = (pixel % blocks.stride) - blocks.padding;
  if (blocks.stride > 1) left = blocks.channels - channel;
  const bool whole =
      ((blocks.stride > 1 ? blocks.channels : gemm.outputs) | gemm.result_stride) % 8 == 0;
  if (whole) left = 8;
  const Eight bias = gemm.bias != nullptr ? LoadEight({gemm.bias}, first + column, left) : Eight();
  constexpr int kRounds = CeilDivide(kRows, kDown);
  const auto row_of = [](int round) {
    return (round * kDown) + static_cast<int>(threadIdx.x / kAcross);
  };
  // Negative where there is no result.
  const auto index_of = [&](int row) -> int64_t {
    if (row >= Least(kRows, gemm.left.rows - top)) return -1;
    if (blocks.stride == 1) return ((top + row) * gemm.result_stride) + channel;
    const Window window(gemm.left, top + row);
    const int y = (window.y * blocks.stride) + down;
    const int x = (window.x * blocks.stride) + across;
    if ((y | x) < 0 || y >= blocks.height || x >= blocks.width) return -1;
    return (((((int64_t{window.image} * blocks.height) + y) * blocks.width) + x) *
            blocks.channels) +
           channel;
  };
  // The loads of several rounds are under way together.
  constexpr int kAtOnce = CeilDivide(kRounds, CeilDivide(kRounds, 8));
#pragma unroll 1
  for (int round = 0; round < kRounds; round += kAtOnce) {
    int64_t indices[kAtOnce];
    Eight at[kAtOnce];
    Eight addends[kAtOnce];
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      indices[i] = index_of(row_of(round + i));
      // The compiler then sees that the values move at once.
      if (whole) indices[i] &= ~int64_t{7};
      const int64_t read = indices[i] < 0 ? 0 : indices[i];
      if (gemm.activation_at.data != nullptr) at[i] = LoadEight(gemm.activation_at, read, left);
      if (gemm.addend.data != nullptr) addends[i] = LoadEight(gemm.addend, read, left);
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      if (indices[i] < 0) continue;
      Eight values = LoadEight({Given<16>(results.at(row_of(round + i), column))}, 0, 8);
      if (gemm.bias != nullptr) values = values + bias;
      if (gemm.before_activation.data != nullptr)
        StoreEight(gemm.before_activation, indices[i], left, values);
      values = gemm.activation_at.data == nullptr
                   ? Activate<Math>(gemm.activation, values)
                   : ActivateBack<Math>(gemm.activation, values, at[i]);
      if (gemm.addend.data != nullptr) values = values + addends[i];
      StoreEight(gemm.result, indices[i], left, values);
    }
  }
}

// kShares blocks share a tile's sum.
template <typename T, typename Math, int kRows, int kColumns, int kWarpsDown, int kStages,
          int kShares>
__device__ __forceinline__ void MultiplyTile(const Gemm& gemm) {
  constexpr int kStride = kStageBytes + 16;
  constexpr int kValues = kStageBytes / sizeof(T);
  constexpr int kTall = kRows / 16 / kWarpsDown;
  constexpr int kWide = kColumns / 16 / (4 / kWarpsDown);
  const Patches& left = gemm.left;
  const unsigned across = CeilDivide(gemm.outputs, kColumns);
  const unsigned share = blockIdx.x % kShares;
  const int top = static_cast<int>(blockIdx.x / kShares / across * kRows);
  const int first = static_cast<int>(blockIdx.x / kShares % across * kColumns);
  const int all_stages = CeilDivide(left.columns, kValues);
  const int first_stage = static_cast<int>(all_stages * share / kShares);
  const int stages = static_cast<int>(all_stages * (share + 1) / kShares) - first_stage;

  // A thread copies one chunk of every 16th row.
  const int line = static_cast<int>(threadIdx.x / 8);
  const int chunk = static_cast<int>(threadIdx.x % 8);
  // Rows beyond the edges repeat the last, and their results are not written.
  Window windows[kRows / 16];
#pragma unroll
  for (int i = 0; i < kRows / 16; ++i) {
    const int row = top + line + (16 * i);
    windows[i] = Window(left, left.rows % kRows == 0 ? row : Least(row, left.rows - 1));
  }
  const T* weights[kColumns / 16];
#pragma unroll
  for (int i = 0; i < kColumns / 16; ++i) {
    weights[i] =
        static_cast<const T*>(gemm.weights) +
        (Least(first + line + (16 * i), gemm.outputs - 1) * Gemm::WeightStride(left.columns));
  }
  const auto memory = [](int stage) {
    return SharedMemory() + (stage * (kRows + kColumns) * kStride);
  };
  const int warp_row = WarpIndex() % kWarpsDown * kTall * 16;
  const int warp_column = WarpIndex() / kWarpsDown * kWide * 16;

  const int used_bytes = Least(CeilDivide(left.columns, kDepth<T>) * 32, +kStageBytes);

  Tiles<kTall, kWide> sums;
  Pipeline<kStages>(
      stages,
      [&](int stage, int slot) {
        const int column = ((first_stage + stage) * kValues) + (chunk * kValues / 8);
        if (chunk * 16 >= used_bytes) return;
        std::byte* const to = memory(slot) + (line * kStride) + (chunk * 16);
        const Tap tap(left, column);
#pragma unroll
        for (int i = 0; i < kRows / 16; ++i)
          StartWindow<T>(to + (16 * i * kStride), left, tap, windows[i]);
#pragma unroll
        for (int i = 0; i < kColumns / 16; ++i)
          StartChunk(to + ((kRows + (16 * i)) * kStride), weights[i] + column, true);
      },
      [&](int slot) {
#pragma unroll
        for (int byte = 0; byte < kStageBytes; byte += 32) {
          if (byte >= used_bytes) break;
          const auto corner = [&](int row) { return memory(slot) + (row * kStride) + byte; };
          sums.Add(
              [&](int i) { return LoadFragment<T, kLeft>(corner(warp_row + (16 * i)), kStride); },
              [&](int j) {
                return LoadFragment<T, kRight>(corner(kRows + warp_column + (16 * j)), kStride);
              });
        }
      });

  __syncthreads();
  const Results<kRows, kColumns> results{reinterpret_cast<float*>(SharedMemory())};
  sums.ForEachPair(warp_row, warp_column, [&](int row, int column, float a, float b) {
    *reinterpret_cast<Vector<float, 2>*>(results.at(row, column)) = {a, b};
  });
  __syncthreads();
  if constexpr (kShares > 1) {
    if (!JoinShares<kShares>(results, *gemm.workspace)) return;
  }
  FinishTile<Math>(gemm, results, top, first);
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_GEMM_TILES_H_
