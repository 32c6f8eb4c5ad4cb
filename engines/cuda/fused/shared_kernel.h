// One generated kernel for several pieces of work that do not depend on each other.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_SHARED_KERNEL_H_
#define HOGPEN_ENGINES_CUDA_FUSED_SHARED_KERNEL_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engines/cuda/kernels/region_pass.h"
#include "gpu/launch.h"

namespace hogpen::fused {

// The parameter groups whose gradients some work is for, with a bit for each. It is left out of an
// update in which they all rest.
using GroupSet = uint32_t;
inline constexpr GroupSet kEveryUpdate = ~GroupSet{0};

// A region, or a product in tiles.
struct KernelPart {
  // The body of a struct with Run(const RegionPass&, int first_pointer). Parts that differ only in
  // their memory have the same text.
  std::string text;
  std::vector<void*> pointers;
  int64_t blocks = 0;
  int64_t shared_bytes = 0;
  GroupSet serves = kEveryUpdate;

  // Returns an expression for the address, which goes to the kernel as an argument.
  std::string AddPointer(const void* pointer);
};

// Each part has the blocks of one blockIdx.y.
class SharedKernel {
 public:
  explicit SharedKernel(int threads) : shape_{.down = 0, .threads = threads} {}

  bool empty() const { return shape_.down == 0; }
  bool HasRoomFor(size_t pointers) const;
  void Add(const KernelPart& part);

  // Defines Run(const RegionPass&).
  std::string Text() const;
  const RegionPass& pass() const { return pass_; }
  const gpu::LaunchShape& shape() const { return shape_; }

 private:
  RegionPass pass_;
  gpu::LaunchShape shape_;
  std::map<std::string, std::vector<int64_t>> texts_;  // With the parts that have each.
  std::string exits_;  // For the parts that an update may leave out.
  size_t pointers_ = 0;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_SHARED_KERNEL_H_
