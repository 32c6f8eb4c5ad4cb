// Cuts small allocations out of large ones, and keeps them for reuse. Any thread may use it.
#ifndef HOGPEN_GPU_MEMORY_POOL_H_
#define HOGPEN_GPU_MEMORY_POOL_H_

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace hogpen::gpu {

// Unlike the standard library's pools, it never touches the memory, which may be on a GPU.
class MemoryPool {
 public:
  using Allocate = std::shared_ptr<void> (*)(size_t bytes);

  explicit MemoryPool(Allocate allocate) : allocate_(allocate) {}

  // For the current GPU. The pool outlives the result.
  std::shared_ptr<void> Take(size_t bytes);

 private:
  Allocate allocate_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> slabs_;
  std::map<std::pair<int, size_t>, std::vector<void*>> free_;  // By GPU and size.
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_MEMORY_POOL_H_
