// How kernels read and write tensors, and add up over threads. Every sum is taken in a fixed order.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_VALUES_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_VALUES_H_

#include <cmath>
#include <cstdint>

#include "engines/cuda/kernels/instructions.h"
#include "engines/cuda/kernels/tensor.h"

namespace hogpen::fused {

// Moves in one load or store.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount) Vector {
  T values[kCount];
};
using Chunk = Vector<uint32_t, 4>;

// A gang's argument. As every address comes from it, no load can move before the wait.
template <typename Argument>
__device__ const Argument& Awaited(const Argument* argument) {
  AwaitEarlierKernel();
  return *argument;
}

__device__ inline int Lane() { return static_cast<int>(threadIdx.x % kWarp); }
__device__ inline int WarpIndex() { return static_cast<int>(threadIdx.x / kWarp); }
__device__ inline int64_t ThreadIndex() { return (int64_t{blockIdx.x} * blockDim.x) + threadIdx.x; }
__device__ inline int64_t ThreadCount() { return int64_t{gridDim.x} * blockDim.x; }
template <typename T>
__device__ constexpr T Least(T a, T b) {
  return a < b ? a : b;
}

__device__ inline float LowHalf(uint32_t word) { return __uint_as_float(word << 16); }
__device__ inline float HighHalf(uint32_t word) { return __uint_as_float(word & 0xFFFF0000U); }

// A conversion would take a slower unit than this addition does.
__device__ inline float ToFloat(uint8_t value) {
  return __uint_as_float(0x4B000000U | value) - 0x1p23F;
}
__device__ inline float ToFloat(float value) { return value; }
__device__ inline float ToFloat(Bfloat16 value) { return LowHalf(value.bits); }

__device__ inline float Load(const Tensor& tensor, int64_t index) {
  return tensor.bf16 ? LowHalf(static_cast<const uint16_t*>(tensor.data)[index])
                     : static_cast<const float*>(tensor.data)[index];
}
__device__ inline void Store(const Tensor& tensor, int64_t index, float value) {
  if (tensor.bf16) {
    static_cast<uint16_t*>(tensor.data)[index] = static_cast<uint16_t>(TwoBfloat16(value, 0));
  } else {
    static_cast<float*>(tensor.data)[index] = value;
  }
}

// Consecutive values.
template <int kCount>
struct Floats {
  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }

  float values[kCount] = {};
};
using Eight = Floats<8>;

__device__ inline bool IsWhole(const Tensor& from, int64_t left) {
  return left >= 8 && reinterpret_cast<uintptr_t>(from.data) % 16 == 0;
}

// `left` values lie from `index` on. Any beyond them are zeros.
__device__ inline Eight LoadEight(const Tensor& tensor, int64_t index, int64_t left) {
  const Tensor from = tensor.From(index);
  Eight eight;
  if (!IsWhole(from, left)) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (i < left) eight[i] = Load(from, i);
    }
  } else if (from.bf16) {
    const Chunk chunk = *static_cast<const Chunk*>(from.data);
#pragma unroll
    for (int i = 0; i < 8; ++i)
      eight[i] = i % 2 == 0 ? LowHalf(chunk.values[i / 2]) : HighHalf(chunk.values[i / 2]);
  } else {
    const Chunk chunks[] = {static_cast<const Chunk*>(from.data)[0],
                            static_cast<const Chunk*>(from.data)[1]};
#pragma unroll
    for (int i = 0; i < 8; ++i) eight[i] = __uint_as_float(chunks[i / 4].values[i % 4]);
  }
  return eight;
}

__device__ inline void StoreEight(const Tensor& tensor, int64_t index, int64_t left,
                                  const Eight& eight) {
  const Tensor to = tensor.From(index);
  Chunk chunks[2];
  if (!IsWhole(to, left)) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (i < left) Store(to, i, eight[i]);
    }
  } else if (to.bf16) {
#pragma unroll
    for (int i = 0; i < 4; ++i) chunks[0].values[i] = TwoBfloat16(eight[2 * i], eight[(2 * i) + 1]);
    *static_cast<Chunk*>(to.data) = chunks[0];
  } else {
#pragma unroll
    for (int i = 0; i < 8; ++i) chunks[i / 4].values[i % 4] = __float_as_uint(eight[i]);
    static_cast<Chunk*>(to.data)[0] = chunks[0];
    static_cast<Chunk*>(to.data)[1] = chunks[1];
  }
}

// All threads of the warp, or of the block, call these, and get the same result.
template <typename T, typename Join>
__device__ T OverWarp(T value, Join join) {
#pragma unroll
  for (int lanes = kWarp / 2; lanes > 0; lanes /= 2)
    value = join(value, __shfl_xor_sync(~0U, value, lanes));
  return value;
}
template <typename T, typename Join>
__device__ T OverBlock(T value, Join join) {
  __shared__ T of_warps[kMostThreads / kWarp];
  value = OverWarp(value, join);
  __syncthreads();
  if (Lane() == 0) of_warps[WarpIndex()] = value;
  __syncthreads();
  value = of_warps[0];
  for (unsigned warp = 1; warp < blockDim.x / kWarp; ++warp) value = join(value, of_warps[warp]);
  return value;
}

struct Plus {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};
// A NaN wins.
struct Larger {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a > b || std::isnan(a) ? a : b;
  }
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_VALUES_H_
