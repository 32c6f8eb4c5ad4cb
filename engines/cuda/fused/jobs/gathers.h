// Jobs that make each value of a row from a list of others: all that move, repeat, pool or average.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_JOBS_GATHERS_H_
#define HOGPEN_ENGINES_CUDA_FUSED_JOBS_GATHERS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engines/cuda/fused/job.h"
#include "gpu/device_arena.h"

namespace hogpen::fused {

// For each place in a row of the result, places in the sources' rows, which count end to end.
using GatherLists = std::vector<std::vector<int64_t>>;

int64_t LongestOf(const GatherLists& lists);

// `value` is an expression of `row` and `place` for `run` results, with {0}, {1} and so on for the
// tiles that it reads, and then for the addresses.
Job ComputedJob(std::string value, int run, std::vector<Array*> reads,
                std::vector<const void*> pointers, Array* result, double instructions);

Job GatherJob(const std::vector<Array*>& sources, const GatherLists& lists, float scale,
              Array* result, gpu::DeviceArena& arena);
// The largest of each list, or with `numbers` which of its list that is.
Job LargestJob(Array* source, const GatherLists& lists, bool numbers, Array* result,
               gpu::DeviceArena& arena);
// The gradient of that source.
Job ChosenJob(Array* gradient, Array* numbers, const GatherLists& lists, Array* result,
              gpu::DeviceArena& arena);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_JOBS_GATHERS_H_
