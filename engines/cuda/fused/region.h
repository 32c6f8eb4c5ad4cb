// Plans consecutive jobs as one generated function, in which a block takes some rows through all.
//
// A step is a job with the elementwise ones that follow it. With several steps, or a product, the
// arrays are tiles in shared memory, and only what crosses the region's border is in device memory.
// A lone step works directly on device memory.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_REGION_H_
#define HOGPEN_ENGINES_CUDA_FUSED_REGION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engines/cuda/fused/job.h"
#include "gpu/launch.h"

namespace hogpen::fused {

struct RegionSetting {
  int rows = 0;
  gpu::GpuLimits limits;
  std::map<const Array*, int> readers;  // Among all jobs of the pass.
  // For a kernel that goes on from the region's result: that array, which stays in shared memory,
  // and the memory that the kernel needs for each row.
  const Array* kept = nullptr;
  int64_t extra_bytes = 0;
  int rivals = 1;  // Regions that compete for the processors, in this run and in others.
};

struct Region {
  struct Slot {
    int64_t columns() const { return gpu::RoundUp(array->width, operand ? 16 : 8); }
    // An odd number of chunks spreads the lines over the banks.
    int64_t stride() const { return (columns() * array->value_bytes()) | 16; }

    Array* array = nullptr;
    int first = 0;  // The steps during which it takes memory.
    int last = 0;
    bool has_tile = false;  // If not, it only passes from one job of a step to another.
    bool loaded = false;    // In its first step.
    bool stored = false;    // In its second.
    bool operand = false;   // Of a product on the tensor cores.
    int place_of = -1;      // The slot whose memory it takes over, or else its own.
    int64_t offset = 0;
  };

  struct Step {
    std::vector<const Job*> jobs;  // The first and the last step have none.
    bool barrier = false;          // Before it.
  };

  // Empty if the jobs do not fit one, or take no fewer cycles than `bound`. It points to the jobs.
  // `fits` tells whether a region with more jobs still could.
  static std::optional<Region> Plan(std::span<const Job> jobs, const RegionSetting& setting,
                                    double bound, bool& fits);

  int SlotOf(const Array* array) const;
  bool empty() const { return steps.size() == 2; }
  bool takes_rows() const;

  std::vector<Step> steps;
  std::vector<Slot> slots;
  std::vector<const Job*> deferred;  // Gradients of weights for which it has no registers.
  bool direct = false;
  int block_rows = 0;
  int split = 1;     // Blocks that share the same rows.
  int resident = 1;  // Blocks that must fit on a processor.
  int blocks = 0;
  int most_tiles = 8;
  int pointers = 0;  // No fewer than it takes of RegionPass.
  int64_t shared_bytes = 0;
  double cycles = 0;  // An estimate, with the launch and the deferred jobs.
};

// Of a launch, and the wait for the last one.
inline constexpr double kLaunchCycles = 4000;

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_REGION_H_
