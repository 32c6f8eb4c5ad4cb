// The instructions of a GPU that C++ has no words for. The tests' emulator has its own of each.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_INSTRUCTIONS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_INSTRUCTIONS_H_

#include <cstddef>
#include <cstdint>

namespace hogpen::fused {

// What the launch gave the block.
__device__ inline std::byte* SharedMemory() {
  extern __shared__ __align__(16) std::byte launched[];
  return launched;
}

__device__ inline uint32_t SharedAddress(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// For a kernel that starts early, as gpu::LaunchShape says.
__device__ inline void AwaitEarlierKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Rounds to the nearest.
__device__ inline uint32_t TwoBfloat16(float low, float high) {
  uint32_t word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}

// The same, after a ReLU.
__device__ inline uint32_t TwoRectified(float low, float high) {
  uint32_t word;
  asm("cvt.rn.relu.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}

// A ReLU, which keeps a NaN.
__device__ inline float Rectified(float x) {
  asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(x));
  return x;
}

// The special function unit's approximations.
__device__ inline float RoughExp(float x) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.44269504F));
  return x;
}
__device__ inline float RoughTanh(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ inline float RoughReciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Four matrices of 8 x 8 halves of words. Lane l names row l % 8 of matrix l / 8.
__device__ inline void LoadMatrices(uint32_t (&to)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(SharedAddress(row)));
}
__device__ inline void LoadMatricesTransposed(uint32_t (&to)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(SharedAddress(row)));
}

// Each adds the product of 16 x 8 words and 8 x 8 words to a warp's 16 x 8 floats.
__device__ inline void MultiplyBfloat16(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0,
                                        uint32_t b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
__device__ inline void MultiplyTf32(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0,
                                    uint32_t b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, "
      "%9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Starts to bring that line of device memory into the second cache.
__device__ inline void Prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Starts to copy 16 bytes into shared memory, or zeros unless `wanted`, which reads nothing.
__device__ inline void StartChunk(void* to, const void* from, bool wanted) {
  asm volatile(
      "{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], 16, p; }" ::"r"(
          SharedAddress(to)),
      "l"(from), "r"(wanted ? 1 : 0));
}
__device__ inline void EndChunkGroup() { asm volatile("cp.async.commit_group;"); }
// For all of this thread's groups but the last kLater.
template <int kLater>
__device__ inline void AwaitChunkGroups() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kLater) : "memory");
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_INSTRUCTIONS_H_
