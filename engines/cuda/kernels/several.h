// Jobs that do not depend on each other, as the argument of one kernel.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_SEVERAL_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_SEVERAL_H_

#include <algorithm>
#include <array>
#include <span>

#include "common/any_device.h"

namespace hogpen::fused {

// That one launch takes.
inline constexpr int kMostTogether = 12;

template <typename Job, int kMost>
struct Several {
  explicit Several(std::span<const Job> all) { std::copy(all.begin(), all.end(), jobs.begin()); }
  // The fields of a single job cost no loads.
  HOGPEN_ANY_DEVICE const Job& operator[](unsigned index) const {
    return jobs[kMost == 1 ? 0 : index];
  }

  std::array<Job, kMost> jobs;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_SEVERAL_H_
