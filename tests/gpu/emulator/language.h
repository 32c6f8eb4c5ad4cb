// CUDA's keywords and built-in functions, so that a host compiler takes a kernel. It comes after
// CUDA's own headers, and stands in for engines/cuda/kernels/instructions.h.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_INSTRUCTIONS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_INSTRUCTIONS_H_

#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>

#include "tests/gpu/emulator/block.h"

// These names are CUDA's.
// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-*, readability-identifier-naming)
#undef __device__
#undef __global__
#undef __shared__
#undef __grid_constant__
#undef __launch_bounds__
#define __device__
#define __global__
#define __shared__ static thread_local
// Every kernel then takes a pointer.
#define __grid_constant__ &
#define __launch_bounds__(...)
#define __noinline__
#undef __forceinline__
#define __forceinline__ inline
#define threadIdx (hogpen::emulator::Here().thread)
#define blockIdx (hogpen::emulator::Here().block)
#define blockDim (hogpen::emulator::Here().threads)
#define gridDim (hogpen::emulator::Here().blocks)

namespace hogpen::fused {

struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};
struct alignas(8) float2 {
  float x, y;
};

inline float __uint_as_float(uint32_t bits) { return std::bit_cast<float>(bits); }
inline uint32_t __float_as_uint(float value) { return std::bit_cast<uint32_t>(value); }
inline float rsqrtf(float value) { return 1 / std::sqrt(value); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return std::popcount(bits); }
template <typename T>
T __ldg(const T* address) {
  return *address;
}
template <typename T>
T __ldcg(const T* address) {
  return *address;
}
template <typename T>
T atomicAdd(T* address, T value) {
  return std::atomic_ref(*address).fetch_add(value);
}
inline void atomicMax(long long* address, long long value) {
  if (value > *address) *address = value;
}
inline long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }
inline unsigned atomicInc(unsigned* address, unsigned last) {
  const unsigned old = *address;
  *address = old >= last ? 0 : old + 1;
  return old;
}
inline void __threadfence() {}
inline void __threadfence_system() {}
inline void __syncthreads() { emulator::MeetBlock(false); }
inline int __syncthreads_or(bool any) { return emulator::MeetBlock(any) ? 1 : 0; }

template <typename T>
T __shfl_sync(unsigned /*lanes*/, T value, unsigned lane) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  std::memcpy(&value, &emulator::MeetWarp(bits)[lane], sizeof(T));
  return value;
}
template <typename T>
T __shfl_xor_sync(unsigned lanes, T value, unsigned mask) {
  return __shfl_sync(lanes, value, (threadIdx.x % 32) ^ mask);
}
inline void __syncwarp() { emulator::MeetWarp(0); }
inline unsigned __ballot_sync(unsigned /*lanes*/, bool vote) {
  unsigned votes = 0;
  for (const uint64_t each : emulator::MeetWarp(vote))
    votes = (votes >> 1) | static_cast<unsigned>(each << 31);
  return votes;
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-*, readability-identifier-naming)

inline std::byte* SharedMemory() { return emulator::Here().shared; }
inline void AwaitEarlierKernel() {}
inline void Prefetch(const void* /*address*/) {}
inline uint32_t TwoBfloat16(float low, float high) {
  const auto round = [](float value) -> uint32_t {
    const uint32_t bits = __float_as_uint(value);
    return std::isnan(value) ? 0x7FFF : (bits + 0x7FFF + ((bits >> 16) % 2)) >> 16;
  };
  return round(low) | (round(high) << 16);
}
inline void LoadMatrices(uint32_t (&to)[4], const void* row) {
  emulator::LoadMatrices(to, row, false);
}
inline void LoadMatricesTransposed(uint32_t (&to)[4], const void* row) {
  emulator::LoadMatrices(to, row, true);
}
inline void MultiplyBfloat16(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  emulator::Multiply(sums, a, b0, b1, true);
}
inline void MultiplyTf32(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  emulator::Multiply(sums, a, b0, b1, false);
}
inline void StartChunk(void* to, const void* from, bool wanted) {
  emulator::QueueChunk(to, wanted ? from : nullptr);
}
inline void EndChunkGroup() { emulator::QueueChunk(nullptr, nullptr); }
template <int kLater>
void AwaitChunkGroups() {
  emulator::AwaitChunkGroups(kLater);
}
inline uint32_t TwoRectified(float low, float high) {
  return TwoBfloat16(low <= 0 ? 0 : low, high <= 0 ? 0 : high);
}
inline float Rectified(float x) { return x < 0 ? 0 : x; }
inline float RoughExp(float x) { return std::exp(x); }
inline float RoughTanh(float x) { return std::tanh(x); }
inline float RoughReciprocal(float x) { return 1 / x; }

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_INSTRUCTIONS_H_
