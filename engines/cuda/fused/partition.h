// Decides which jobs share a region, and which regions and kernels run side by side.
//
// With many rows the jobs keep their order, and are cut where that costs least. Few rows leave most
// of a GPU idle, so independent chains of products, such as twin critics, then get blocks of their
// own if that is sooner.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_PARTITION_H_
#define HOGPEN_ENGINES_CUDA_FUSED_PARTITION_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engines/cuda/fused/job.h"
#include "engines/cuda/fused/region.h"
#include "gpu/launch.h"

namespace hogpen::fused {

class Partition {
 public:
  // Its regions and the jobs that stand alone do not depend on each other.
  struct Wave {
    std::vector<Region> regions;
    std::vector<const Job*> alone;
    // Of weights. They start after it, and only the end of the pass waits for them.
    std::vector<const Job*> gradients;
  };

  // The rows are sequences of so many steps. The setting's readers are those among other jobs.
  Partition(std::vector<Job> all, int steps, const RegionSetting& setting);
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;

  const std::vector<Wave>& waves() const { return plan_.waves; }
  const Partition& OfBody(const Job& loop) const { return *bodies_.at(loop.writes[0]); }

 private:
  using Lane = std::vector<Job>;  // Jobs that run in their order.

  struct Plan {
    std::deque<std::vector<Lane>> levels;  // A level's lanes are independent.
    std::vector<Wave> waves;
    double cycles = 0;
  };

  Plan InLanes(const std::vector<Job>& jobs);
  void Cut(Plan& plan, RegionSetting setting) const;

  std::deque<Array> copies_;    // What jobs that are repeated in several lanes write.
  std::vector<Job> gradients_;  // Of weights, by kernels of their own.
  std::map<const Array*, int> other_readers_;
  std::map<const Array*, std::unique_ptr<Partition>> bodies_;
  Plan plan_;
};

// All jobs as one region that keeps `outputs`, if they fit. It points to the jobs.
std::optional<Region> WholeRegion(std::span<const Job> jobs, const Array* outputs, int rows,
                                  int64_t extra_bytes, const gpu::GpuLimits& limits);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_PARTITION_H_
