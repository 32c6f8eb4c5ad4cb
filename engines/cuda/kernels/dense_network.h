// Whole passes of a network of linear layers in one kernel, a block to some rows.
//
// These are compiled for each network, which engines/cuda/fused/dense_plan.cc describes as a Model.
// Weights come from the cache as they are needed, so the widths are bounded only by shared memory.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_DENSE_NETWORK_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_DENSE_NETWORK_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "engines/cuda/kernels/dense_layout.h"
#include "engines/cuda/kernels/loss_rows.h"
#include "engines/cuda/kernels/tiles.h"

namespace hogpen::fused {

template <typename Model>
struct Dense {
  using T = Model::Value;
  using Stored = Model::Stored;
  static constexpr int kRows = Model::kRows;
  static constexpr int kWarps = kThreads / kWarp;
  static constexpr int kOutputStride = Model::kOutputs | 1;

  // A block's rows of one layer.
  template <int kWidth, int kOffset>
  struct SharedTile {
    static constexpr int kStride = (kWidth * sizeof(T)) + 16;

    __device__ static std::byte* at(int row, int column) {
      return SharedMemory() + kOffset + (row * kStride) + (column * int{sizeof(T)});
    }
    __device__ static Vector<float, 2> Get(int row, int column) {
      if constexpr (sizeof(T) == 4)
        return *reinterpret_cast<const Vector<float, 2>*>(at(row, column));
      const uint32_t word = *reinterpret_cast<const uint32_t*>(at(row, column));
      return {LowHalf(word), HighHalf(word)};
    }
    __device__ static void Set(int row, int column, float a, float b) {
      if constexpr (sizeof(T) == 4) *reinterpret_cast<Vector<float, 2>*>(at(row, column)) = {a, b};
      if constexpr (sizeof(T) == 2)
        *reinterpret_cast<uint32_t*>(at(row, column)) = TwoBfloat16(a, b);
    }
    // These two take results through an activation, and gradients back through the one whose
    // results are here.
    template <Activation kActivation>
    __device__ static void SetActivated(int row, int column, float a, float b) {
      if constexpr (sizeof(T) == 2 && kActivation.kind == Activation::kRelu) {
        *reinterpret_cast<uint32_t*>(at(row, column)) = TwoRectified(a, b);
      } else {
        Set(row, column, kActivation.Fused(a), kActivation.Fused(b));
      }
    }
    template <Activation kActivation>
    __device__ static void SetBack(int row, int column, float a, float b) {
      if constexpr (sizeof(T) == 2 && kActivation.kind == Activation::kRelu) {
        uint32_t& word = *reinterpret_cast<uint32_t*>(at(row, column));
        word = TwoBfloat16(a, b) & SpreadSigns(word + 0x7FFF7FFFU);
      } else {
        const Vector<float, 2> y = Get(row, column);
        Set(row, column, kActivation.FusedBack(a, y.values[0]),
            kActivation.FusedBack(b, y.values[1]));
      }
    }
    __device__ static void CopyTo(void* matrix, int64_t first_row) {
      constexpr int kChunks = kWidth * sizeof(T) / 16;
#pragma unroll 4
      for (int i = threadIdx.x; i < kRows * kChunks; i += kThreads) {
        static_cast<Chunk*>(matrix)[(first_row * kChunks) + i] =
            reinterpret_cast<const Chunk*>(at(i / kChunks, 0))[i % kChunks];
      }
    }
  };
  template <int kIndex>
  using Inputs = SharedTile<Model::Layer(kIndex).inputs, Model::Layer(kIndex).from>;
  template <int kIndex>
  using Results = SharedTile<Model::Layer(kIndex).outputs, Model::Layer(kIndex).to>;

  __device__ static float* Outputs(int row) {
    return reinterpret_cast<float*>(SharedMemory() + Model::kOutputsAt) + (row * kOutputStride);
  }
  // What follows the outputs is the kernel's own.
  __device__ static std::byte* Scratch() { return SharedMemory() + Model::kScratchAt; }

  // `value(row, feature)` gives a stored value. The caller has the block synchronize before and
  // after.
  template <typename Value>
  __device__ static void Fill(const Scaling& scaling, const Value& value) {
    constexpr int kPairs = Model::Layer(0).inputs / 2;
    constexpr int kAtOnce = Least(8, ((kRows * kPairs) + kThreads - 1) / kThreads);
    for (int first = threadIdx.x; first < kRows * kPairs; first += kAtOnce * kThreads) {
      float values[kAtOnce][2];
#pragma unroll
      for (int i = 0; i < 2 * kAtOnce; ++i) {
        const int pair = first + (i / 2 * kThreads);
        const int feature = (pair % kPairs * 2) + (i % 2);
        values[i / 2][i % 2] =
            pair < kRows * kPairs && feature < Model::kFeatures ? value(pair / kPairs, feature) : 0;
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const int pair = first + (i * kThreads);
        const int feature = pair % kPairs * 2;
        const auto seen = [&](int half) {
          if constexpr (!Model::kNormalizes) return values[i][half] * scaling.scale;
          return feature + half < Model::kFeatures ? scaling(values[i][half], feature + half) : 0;
        };
        if (pair < kRows * kPairs) Inputs<0>::Set(pair / kPairs, feature, seen(0), seen(1));
      }
    }
  }

  // The same, from stored rows. Thread i brings the address of row i.
  __device__ static void FillFrom(const Scaling& scaling, const std::byte* own) {
    __shared__ const Stored* rows[kRows];
    if (threadIdx.x < kRows) rows[threadIdx.x] = reinterpret_cast<const Stored*>(own);
    __syncthreads();
    Fill(scaling,
         [&](int row, int feature) -> float { return ToFloat(__ldg(rows[row] + feature)); });
    __syncthreads();
  }

  // Multiplies a tile of kSum columns by kWidth rows of weights, and hands `each` the pairs of
  // results. `bias` may be nullptr.
  template <typename From, int kSum, int kWidth, typename Bias, typename Each>
  __device__ static void Multiply(const void* weights, Bias bias, const Each& each) {
    constexpr int kDown = kRows / 16;
    constexpr int kAcross = kWidth / 16;
    constexpr int kSteps = kSum / kDepth<T>;
    constexpr int kShare = Least(((kDown * kAcross) + kWarps - 1) / kWarps, Model::kMostTiles);
    constexpr int kWide = kShare >= 4 && kAcross % 2 == 0 ? 2 : 1;
    constexpr int kTall = Least(kDown, kShare / kWide >= 4 ? 4 : (kShare / kWide >= 2 ? 2 : 1));
    // Steps for which weights are on their way.
    constexpr int kAhead = Least(kSteps, Model::kMostTiles / kWide);
#pragma unroll 1
    for (int piece = WarpIndex(); piece < kDown / kTall * (kAcross / kWide); piece += kWarps) {
      const int row = piece % (kDown / kTall) * kTall * 16;
      const int column = piece / (kDown / kTall) * kWide * 16;
      const uint4* const own =
          static_cast<const uint4*>(weights) + (column / 16 * kSteps * kWarp) + Lane();
      uint4 ahead[kAhead][kWide];
      const auto fetch = [&](int step, int slot) {
#pragma unroll
        for (int j = 0; j < kWide; ++j)
          ahead[slot][j] = __ldg(own + (((j * kSteps) + step) * kWarp));
      };
#pragma unroll
      for (int step = 0; step < kAhead; ++step) fetch(step, step);
      Tiles<kTall, kWide> sums;
      if constexpr (!std::is_same_v<Bias, decltype(nullptr)>) {
#pragma unroll
        for (int j = 0; j < 2 * kWide; ++j) {
          const float2 pair =
              __ldg(reinterpret_cast<const float2*>(bias + column + (8 * j)) + (Lane() % 4));
#pragma unroll
          for (int i = 0; i < 4 * kTall; ++i)
            sums.tiles[i / 4][j / 2].sums[j % 2][i % 4] = i % 2 == 0 ? pair.x : pair.y;
        }
      }
      // As a loop, the compiler cannot put a load off until it is needed.
#pragma unroll 1
      for (int first = 0; first < kSteps; first += kAhead) {
#pragma unroll
        for (int slot = 0; slot < kAhead; ++slot) {
          const int step = first + slot;
          if (kSteps % kAhead != 0 && step >= kSteps) break;
          sums.Add(
              [&](int i) {
                return LoadFragment<T, kLeft>(From::at(row + (16 * i), step * kDepth<T>),
                                              From::kStride);
              },
              [&](int j) {
                return Fragment<T>(
                    {ahead[slot][j].x, ahead[slot][j].y, ahead[slot][j].z, ahead[slot][j].w});
              });
          if (kSteps > kAhead && step + kAhead < kSteps) fetch(step + kAhead, slot);
        }
      }
      sums.ForEachPair(row, column, each);
    }
  }

  // From filled observations to Outputs, which all threads then see.
  template <int kIndex = 0>
  __device__ static void Forward(const DenseWeights& weights) {
    constexpr DenseLayer kOwn = Model::Layer(kIndex);
    const DenseTensors& tensors = weights.layers[kIndex];
    Multiply<Inputs<kIndex>, kOwn.inputs, kOwn.outputs>(
        tensors.weights, tensors.bias, [](int row, int column, float a, float b) {
          constexpr DenseLayer kEnd = Model::Layer(kIndex);
          constexpr Activation kActivation = kEnd.activation;
          if constexpr (kEnd.count == 0)
            Results<kIndex>::template SetActivated<kActivation>(row, column, a, b);
          if (kEnd.count > 0 && column < kEnd.count)
            Outputs(row)[kEnd.column + column] = kActivation.Fused(a);
          if (kEnd.count > 0 && column + 1 < kEnd.count)
            Outputs(row)[kEnd.column + column + 1] = kActivation.Fused(b);
        });
    if constexpr (kOwn.count == 0 || kIndex + 1 == Model::kLayers) __syncthreads();
    if constexpr (kIndex + 1 < Model::kLayers) Forward<kIndex + 1>(weights);
  }

  // This thread's among the rows from `first` on. Those beyond the list repeat its last.
  __device__ static const std::byte* RowOf(const RowList& rows, int first) {
    return threadIdx.x < kRows ? rows[Least<int>(first + threadIdx.x, rows.count - 1)] : nullptr;
  }

  __device__ static void Predict(const DensePass& pass) {
    const int first = blockIdx.x * kRows;
    FillFrom(pass.weights.scaling, RowOf(pass.rows, first));
    Forward(pass.weights);
    float* const outputs = pass.outputs + (int64_t{pass.rows.first + first} * Model::kOutputs);
    for (int i = threadIdx.x; i < Least(kRows, pass.rows.count - first) * Model::kOutputs;
         i += kThreads) {
      outputs[i] = Outputs(i / Model::kOutputs)[i % Model::kOutputs];
    }
  }
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_DENSE_NETWORK_H_
