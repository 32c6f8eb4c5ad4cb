#include <algorithm>
#include <type_traits>

#include "engines/cuda/kernels/gemm.h"
#include "engines/cuda/kernels/patch_loader.h"
#include "engines/cuda/kernels/tiles.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

constexpr int kGemmThreads = 128;
constexpr int kStageBytes = 128;  // Of each row.
constexpr int kStride = kStageBytes + 16;

template <int kRows, int kColumns>
struct Results {
  static constexpr int kStride = kColumns + 8;
  __device__ float* at(int row, int column) const { return values + (row * kStride) + column; }

  float* values;
};

// Adds up the results of the blocks that share a tile. True in the last of them to come.
__device__ bool JoinShares(const Results<32, 32>& results, GemmWorkspace& workspace) {
  __shared__ bool last;
  const auto own = [&](int i) { return results.at(i / 32, i % 32); };
  float (*const partial)[32 * 32] = workspace.partial + (blockIdx.x * gridDim.y);
  for (int i = threadIdx.x; i < 32 * 32; i += kGemmThreads) partial[blockIdx.y][i] = *own(i);
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0)
    last = atomicInc(workspace.arrivals + blockIdx.x, gridDim.y - 1) == gridDim.y - 1;
  __syncthreads();
  if (!last) return false;
  __threadfence();
  Eight sums;
#pragma unroll 4
  for (unsigned share = 0; share < gridDim.y; ++share) {
#pragma unroll
    for (int i = 0; i < 8; ++i)
      sums[i] += __ldcg(&partial[share][threadIdx.x + (i * kGemmThreads)]);
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) *own(threadIdx.x + (i * kGemmThreads)) = sums[i];
  __syncthreads();
  return true;
}

template <int kRows, int kColumns>
__device__ void Finish(const Gemm& gemm, const Results<kRows, kColumns>& results, int top,
                       int first) {
  constexpr int kAcross = kColumns / 8;
  const int column = static_cast<int>(threadIdx.x % kAcross * 8);
  int left = gemm.outputs - first - column;
  if (left <= 0) return;
  const PixelBlocks& blocks = gemm.blocks;
  const int padded = (blocks.channels + 7) / 8 * 8;
  const int pixel = blocks.stride > 1 ? (first + column) / padded : 0;
  const int channel = first + column - (pixel * padded);
  const int down = (pixel / blocks.stride) - blocks.padding;
  const int across = (pixel % blocks.stride) - blocks.padding;
  if (blocks.stride > 1) left = blocks.channels - channel;
  const Eight bias = gemm.bias != nullptr ? LoadEight({gemm.bias}, first + column, left) : Eight();
  const int rows = Least(kRows, gemm.left.rows - top);
#pragma unroll 1
  for (int row = static_cast<int>(threadIdx.x / kAcross); row < rows;
       row += kGemmThreads / kAcross) {
    int64_t index = ((top + row) * gemm.result_stride) + channel;
    if (blocks.stride > 1) {
      const Window window(gemm.left, top + row);
      const int y = (window.y * blocks.stride) + down;
      const int x = (window.x * blocks.stride) + across;
      if ((y | x) < 0 || y >= blocks.height || x >= blocks.width) continue;
      index =
          ((((int64_t{window.image} * blocks.height) + y) * blocks.width) + x) * blocks.channels +
          channel;
    }
    Eight values = LoadEight({results.at(row, column)}, 0, 8);
    if (gemm.activation_results.data != nullptr) {
      const Eight y = LoadEight(gemm.activation_results, index, left);
#pragma unroll
      for (int i = 0; i < 8; ++i) values[i] = gemm.activation.FusedBack(values[i], y[i]);
    } else if (gemm.activation.kind == Activation::kRelu) {
#pragma unroll
      for (int i = 0; i < 8; ++i)
        values[i] = Activation{Activation::kRelu}.Fused(values[i] + bias[i]);
    } else {
#pragma unroll
      for (int i = 0; i < 8; ++i) values[i] = gemm.activation.Fused(values[i] + bias[i]);
    }
    if (gemm.addend.data != nullptr) {
      const Eight addend = LoadEight(gemm.addend, index, left);
#pragma unroll
      for (int i = 0; i < 8; ++i) values[i] += addend[i];
    }
    StoreEight(gemm.result, index, left, values);
  }
}

// The grid is (tiles of the result, shares of the sum). kInside is Patches::inside.
template <typename T, bool kInside, int kRows, int kColumns, int kWarpsDown, int kStages>
__global__ void __launch_bounds__(kGemmThreads) GemmKernel(const Gemm __grid_constant__ gemm) {
  constexpr int kValues = kStageBytes / sizeof(T);
  constexpr int kTall = kRows / 16 / kWarpsDown;
  constexpr int kWide = kColumns / 16 / (4 / kWarpsDown);
  const Patches& left = gemm.left;
  const int across = (gemm.outputs + kColumns - 1) / kColumns;
  const int top = static_cast<int>(blockIdx.x / across * kRows);
  const int first = static_cast<int>(blockIdx.x % across * kColumns);
  const int all_stages = (left.columns + kValues - 1) / kValues;
  const int first_stage = static_cast<int>(all_stages * blockIdx.y / gridDim.y);
  const int stages = static_cast<int>(all_stages * (blockIdx.y + 1) / gridDim.y) - first_stage;

  // A thread copies one chunk of every 16th row.
  const int line = static_cast<int>(threadIdx.x / 8);
  const int chunk = static_cast<int>(threadIdx.x % 8);
  std::conditional_t<kInside, const T*, Window> windows[kRows / 16];
#pragma unroll
  for (int i = 0; i < kRows / 16; ++i) {
    // Rows beyond the edges repeat the last, and their results are not written.
    const Window window(left, Least(top + line + (16 * i), left.rows - 1));
    if constexpr (kInside) {
      windows[i] = static_cast<const T*>(left.values.data) + (window.image * left.image_stride) +
                   (((window.y * left.width) + window.x) * left.channels.value());
    } else {
      windows[i] = window;
    }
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

  Tiles<kTall, kWide> sums;
  Pipeline<kStages>(
      stages,
      [&](int stage, int slot) {
        const int column = ((first_stage + stage) * kValues) + (chunk * kValues / 8);
        std::byte* const to = memory(slot) + (line * kStride) + (chunk * 16);
        const Tap tap(left, column);
        if constexpr (kInside) {
          const int offset = (((tap.y * left.width) + tap.x) * left.channels.value()) + tap.channel;
#pragma unroll
          for (int i = 0; i < kRows / 16; ++i)
            StartChunk(to + (16 * i * kStride), windows[i] + offset, column < left.columns);
        } else {
          StartChunks<T, kRows / 16>(to, 16 * kStride, left, tap,
                                     [&](int i) { return windows[i]; });
        }
#pragma unroll
        for (int i = 0; i < kColumns / 16; ++i)
          StartChunk(to + ((kRows + (16 * i)) * kStride), weights[i] + column, true);
      },
      [&](int slot) {
#pragma unroll
        for (int byte = 0; byte < kStageBytes; byte += 32) {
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
  if constexpr (kRows == 32) {
    if (gridDim.y > 1 && !JoinShares(results, *gemm.workspace)) return;
  }
  Finish(gemm, results, top, first);
}

int64_t TileCount(const Gemm& gemm, int rows, int columns) {
  return gpu::Blocks(gemm.left.rows, rows) * gpu::Blocks(gemm.outputs, columns);
}

bool Large(const Gemm& gemm) { return TileCount(gemm, 128, 64) >= gpu::CurrentLimits().processors; }

bool Middling(const Gemm& gemm) {
  return gemm.outputs > 32 && 4 * TileCount(gemm, 64, 64) >= 3 * gpu::CurrentLimits().processors;
}

int64_t Shares(const Gemm& gemm) {
  // Joining shares takes as long as a few stages.
  constexpr int kLeastStages = 5;
  const int blocks = std::min(2 * gpu::CurrentLimits().processors, +GemmWorkspace::kBlocks);
  const int64_t stages = gemm.left.columns * gemm.left.values.value_bytes() / kStageBytes;
  return std::max<int64_t>(std::min(blocks / TileCount(gemm, 32, 32), stages / kLeastStages), 1);
}

template <typename T, int kRows, int kColumns, int kWarpsDown, int kStages>
void Start(const Gemm& gemm, int64_t shares, cudaStream_t stream) {
  gpu::Launch(gemm.left.inside() ? GemmKernel<T, true, kRows, kColumns, kWarpsDown, kStages>
                                 : GemmKernel<T, false, kRows, kColumns, kWarpsDown, kStages>,
              {.across = TileCount(gemm, kRows, kColumns),
               .down = shares,
               .threads = kGemmThreads,
               .shared_bytes = size_t{kStages} * (kRows + kColumns) * kStride},
              gemm, stream);
}

template <typename T>
void Choose(const Gemm& gemm, cudaStream_t stream) {
  if (!Large(gemm) && Middling(gemm)) return Start<T, 64, 64, 2, 4>(gemm, 1, stream);
  if (!Large(gemm)) return Start<T, 32, 32, 2, 4>(gemm, Shares(gemm), stream);
  gemm.outputs > 32 ? Start<T, 128, 64, 2, 2>(gemm, 1, stream)
                    : Start<T, 128, 32, 4, 2>(gemm, 1, stream);
}

}  // namespace

bool Gemm::SharesSums() const { return !Large(*this) && !Middling(*this) && Shares(*this) > 1; }

void Multiply(const Gemm& gemm, cudaStream_t stream) {
  gemm.left.values.bf16 ? Choose<Bfloat16>(gemm, stream) : Choose<float>(gemm, stream);
}

}  // namespace hogpen::fused
