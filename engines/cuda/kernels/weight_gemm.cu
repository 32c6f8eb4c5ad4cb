#include <algorithm>

#include "engines/cuda/kernels/patch_loader.h"
#include "engines/cuda/kernels/several.h"
#include "engines/cuda/kernels/tiles.h"
#include "engines/cuda/kernels/weight_gemm.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

constexpr int kGemmThreads = 128;
constexpr int kColumns = 128;
constexpr int kStages = 3;

// Some rows of kWidth columns, in a stage's memory.
template <typename T, int kWidth>
struct Strip {
  static constexpr int kRows = 2 * kDepth<T>;
  static constexpr int kChunks = kWidth * sizeof(T) / 16;
  static constexpr int kLines = kGemmThreads / kChunks;  // That the threads copy at once.
  static constexpr int kStride = (kChunks + 1) * 16;
  static constexpr int kBytes = kRows * kStride;

  __device__ Strip(const Patches& patches, int first)
      : patches(patches),
        tap(patches, first + static_cast<int>(threadIdx.x % kChunks * 16 / sizeof(T))) {}

  __device__ void Fetch(std::byte* memory, int row) const {
    const int line = static_cast<int>(threadIdx.x / kChunks);
    std::byte* const to = memory + (line * kStride) + (threadIdx.x % kChunks * 16);
    if (patches.kernel.value() > 1 || patches.windows.value() > 1 || !patches.inside()) {
      return StartChunks<T, kRows / kLines>(to, kLines * kStride, patches, tap, [&](int i) {
        return Window(patches, row + line + (i * kLines));
      });
    }
    const T* const from = static_cast<const T*>(patches.values.data) +
                          ((row + line) * patches.image_stride) + tap.column;
#pragma unroll
    for (int i = 0; i < kRows; i += kLines) {
      StartChunk(to + (i * kStride), from + (i * patches.image_stride),
                 row + line + i < patches.rows && tap.column < patches.columns);
    }
  }
  template <Side kSide>
  __device__ static auto Fragments(const std::byte* memory, int row, int column) {
    return [=](int i) {
      return LoadFragmentTransposed<T, kSide>(
          memory + (row * kStride) + ((column + (16 * i)) * sizeof(T)), kStride);
    };
  }

  const Patches& patches;
  Tap tap;
};

// The grid is (tiles of the weights, parts, products).
template <typename T, int kOutputs, int kWarpsDown, int kMost>
__global__ void __launch_bounds__(kGemmThreads)
    WeightKernel(const Several<WeightGemm, kMost> __grid_constant__ gemms) {
  const WeightGemm& gemm = gemms[blockIdx.z];
  using Gradients = Strip<T, kOutputs>;
  using Inputs = Strip<T, kColumns>;
  constexpr int kTall = kOutputs / 16 / kWarpsDown;
  constexpr int kWide = kColumns / 16 / (4 / kWarpsDown);
  const int across = (gemm.inputs.columns + kColumns - 1) / kColumns;
  const int top = static_cast<int>(blockIdx.x / across * kOutputs);
  const int first = static_cast<int>(blockIdx.x % across * kColumns);
  if (top >= gemm.gradients.columns || static_cast<int>(blockIdx.y) >= gemm.parts) return;
  const Gradients gradients(gemm.gradients, top);
  const Inputs inputs(gemm.inputs, first);
  const int64_t all_stages = (gemm.inputs.rows + Inputs::kRows - 1) / Inputs::kRows;
  const auto first_stage = static_cast<int>(all_stages * blockIdx.y / gemm.parts);
  const auto memory = [](int slot) {
    return SharedMemory() + (slot * (Gradients::kBytes + Inputs::kBytes));
  };
  const int warp_row = WarpIndex() % kWarpsDown * kTall * 16;
  const int warp_column = WarpIndex() / kWarpsDown * kWide * 16;
  const bool has_bias = gemm.biases != nullptr && first == 0 && threadIdx.x < kOutputs;

  Tiles<kTall, kWide> sums;
  float bias = 0;
  Pipeline<kStages>(
      static_cast<int>(all_stages * (blockIdx.y + 1) / gemm.parts) - first_stage,
      [&](int stage, int slot) {
        gradients.Fetch(memory(slot), (first_stage + stage) * Inputs::kRows);
        inputs.Fetch(memory(slot) + Gradients::kBytes, (first_stage + stage) * Inputs::kRows);
      },
      [&](int slot) {
#pragma unroll
        for (int row = 0; row < Inputs::kRows; row += kDepth<T>) {
          sums.Add(Gradients::template Fragments<kLeft>(memory(slot), row, warp_row),
                   Inputs::template Fragments<kRight>(memory(slot) + Gradients::kBytes, row,
                                                      warp_column));
        }
        if (!has_bias) return;
#pragma unroll
        for (int row = 0; row < Inputs::kRows; ++row)
          bias += Load({memory(slot) + (row * Gradients::kStride), sizeof(T) == 2}, threadIdx.x);
      });

  const int outputs = gemm.gradients.columns;
  const int columns = gemm.inputs.columns;
  const int64_t part = int64_t{blockIdx.y} * outputs;
  if (has_bias && top + static_cast<int>(threadIdx.x) < outputs)
    gemm.biases[part + top + threadIdx.x] = bias;
  sums.ForEachPair(top + warp_row, first + warp_column, [&](int row, int column, float a, float b) {
    if (row >= outputs || column >= columns) return;
    float* const to = gemm.weights + ((part + row) * columns) + column;
    if (columns % 2 == 0) {
      *reinterpret_cast<Vector<float, 2>*>(to) = {a, b};
      return;
    }
    to[0] = a;
    if (column + 1 < columns) to[1] = b;
  });
}

int TileOutputs(const WeightGemm& gemm) { return gemm.gradients.columns > 32 ? 64 : 32; }

int64_t TileCount(const WeightGemm& gemm, int outputs) {
  return gpu::Blocks(gemm.inputs.columns, kColumns) * gpu::Blocks(gemm.gradients.columns, outputs);
}

template <typename T, int kOutputs, int kWarpsDown, int kMost = 1>
void Start(std::span<const WeightGemm> gemms, cudaStream_t stream) {
  gpu::LaunchShape shape{
      .deep = std::ssize(gemms),
      .threads = kGemmThreads,
      .shared_bytes = size_t{kStages} * (Strip<T, kOutputs>::kBytes + Strip<T, kColumns>::kBytes)};
  for (const WeightGemm& gemm : gemms) {
    shape.across = std::max(shape.across, TileCount(gemm, kOutputs));
    shape.down = std::max<int64_t>(shape.down, gemm.parts);
  }
  gpu::Launch(WeightKernel<T, kOutputs, kWarpsDown, kMost>, shape,
              Several<WeightGemm, kMost>(gemms), stream);
}

template <typename T>
void Choose(std::span<const WeightGemm> gemms, cudaStream_t stream) {
  if (gemms.size() > 1) return Start<T, 64, 1, kMostTogether>(gemms, stream);
  TileOutputs(gemms[0]) == 64 ? Start<T, 64, 1>(gemms, stream) : Start<T, 32, 1>(gemms, stream);
}

}  // namespace

int64_t WeightGemm::BestParts() const {
  constexpr int kBlocksPerProcessor = 3;
  const int least_rows = inputs.values.bf16 ? 128 : 32;
  return std::clamp<int64_t>(
      kBlocksPerProcessor * gpu::CurrentLimits().processors / TileCount(*this, TileOutputs(*this)),
      1, gpu::Blocks(inputs.rows, least_rows));
}

bool WeightGemm::Small() const {
  return TileCount(*this, TileOutputs(*this)) * parts <= gpu::CurrentLimits().processors;
}

void MultiplyForWeights(std::span<const WeightGemm> gemms, cudaStream_t stream) {
  gemms[0].inputs.values.bf16 ? Choose<Bfloat16>(gemms, stream) : Choose<float>(gemms, stream);
}

}  // namespace hogpen::fused
