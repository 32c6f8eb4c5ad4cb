// Jobs that bring stored rows into a network.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_JOBS_FEEDS_H_
#define HOGPEN_ENGINES_CUDA_FUSED_JOBS_FEEDS_H_

#include <optional>

#include "engines/cuda/fused/job.h"
#include "engines/cuda/fused/network_spec.h"
#include "engines/cuda/fused/weight_forms.h"
#include "engines/cuda/kernels/feed.h"
#include "gpu/device_arena.h"

namespace hogpen::fused {

// Of those elements of the observation, where a negative one is a zero. It has no result yet. Both
// are empty unless all the elements are stored alike.
std::optional<Feed> FeedOf(const NetworkSpec& spec, const Offsets& elements,
                           gpu::DeviceArena& arena);
std::optional<Job> FeedJob(const NetworkSpec& spec, const Offsets& elements, Array* result,
                           gpu::DeviceArena& arena);

// For values that lie in order from the feed's offset on.
Job RunJob(const Feed& feed, Array* result);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_JOBS_FEEDS_H_
