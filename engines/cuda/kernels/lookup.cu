#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/lookup.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {
namespace {

__device__ int EntryAt(const Lookup& lookup, int64_t index) {
  const float value = lookup.indices[index];
  return value > -1 && value < static_cast<float>(lookup.entries) ? static_cast<int>(value) : -1;
}

__device__ __forceinline__ void LookupKernel(const Lookup& lookup) {
  const int64_t index = ThreadIndex() / lookup.width;
  if (index >= lookup.count) return;
  const int64_t entry = EntryAt(lookup, index);
  Store(lookup.values, ThreadIndex(),
        entry < 0 ? NAN : lookup.table[(entry * lookup.width) + (ThreadIndex() % lookup.width)]);
}

// A warp looks for the uses of one entry, so that they are added in order. The grid is (entries,
// parts).
__device__ __forceinline__ void LookupBackKernel(const Lookup& lookup) {
  const int64_t entry = ThreadIndex() / kWarp;
  if (entry >= lookup.entries) return;
  float* const sums =
      lookup.gradient + (((int64_t{blockIdx.y} * lookup.entries) + entry) * lookup.width);
  for (int i = Lane(); i < lookup.width; i += kWarp) sums[i] = 0;
  if (entry == lookup.padding) return;
  for (int64_t first = blockIdx.y * kWarp; first < lookup.count; first += gridDim.y * kWarp) {
    unsigned uses = __ballot_sync(
        ~0U, first + Lane() < lookup.count && EntryAt(lookup, first + Lane()) == entry);
    for (; uses != 0; uses &= uses - 1) {
      const int64_t from = (first + __ffs(static_cast<int>(uses)) - 1) * lookup.width;
      for (int i = Lane(); i < lookup.width; i += kWarp) sums[i] += Load(lookup.values, from + i);
    }
  }
}

}  // namespace

void LookUp(const Lookup& lookup, cudaStream_t stream) {
  Launch<LookupKernel>({gpu::Blocks(lookup.count * lookup.width, kThreads)}, lookup, stream);
}

void LookUpBack(const Lookup& lookup, cudaStream_t stream) {
  Launch<LookupBackKernel>({gpu::Blocks(lookup.entries, kThreads / kWarp), lookup.parts}, lookup,
                           stream);
}

}  // namespace hogpen::fused
