#include "gpu/memory_pool.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <bit>

#include "gpu/cuda_error.h"

namespace hogpen::gpu {

std::shared_ptr<void> MemoryPool::Take(size_t bytes) {
  constexpr size_t kSmallest = 256;  // The driver's alignment.
  constexpr size_t kLargest = 16 << 20;
  constexpr size_t kSlabBytes = 2 << 20;
  if (bytes > kLargest) return allocate_(bytes);
  const size_t size = std::bit_ceil(std::max(bytes, kSmallest));
  int gpu = 0;
  Check(cudaGetDevice(&gpu), "allocate memory for the GPU");
  const std::scoped_lock lock(mutex_);
  std::vector<void*>& free = free_[{gpu, size}];
  if (free.empty()) {
    const size_t all = std::max(size, kSlabBytes);
    auto* const slab = static_cast<std::byte*>(slabs_.emplace_back(allocate_(all)).get());
    for (size_t place = 0; place < all; place += size) free.push_back(slab + place);
  }
  void* const memory = free.back();
  free.pop_back();
  return {memory, [this, &free](void* returned) {
            const std::scoped_lock returning(mutex_);
            free.push_back(returned);
          }};
}

}  // namespace hogpen::gpu
