// Launches a device function as a kernel: a run's own, or its gang's. See gpu/gang.h.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_LAUNCH_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_LAUNCH_H_

#include <cuda_runtime_api.h>

#include <cstddef>

#include "engines/cuda/kernels/block_team.h"
#include "gpu/gang_arguments.h"
#include "gpu/launch.h"

namespace hogpen::fused {

// The bounds are those of __launch_bounds__, where 0 is none.
template <typename Job, auto kRun, int kBound, int kResident>
__global__ void __launch_bounds__(kBound, kResident) OwnKernel(const Job __grid_constant__ job) {
  kRun(job);
}

template <typename Job, auto kRun, int kBound, int kResident>
__global__ void __launch_bounds__(kBound, kResident)
    GangKernel(const gpu::GangArguments __grid_constant__ all) {
  // In device memory, the job would cost a cache miss for each line, one after another.
  alignas(Job) __shared__ std::byte job[sizeof(Job)];
  BlockTeam::Copy(job, all.Of<Job>(blockIdx.z), sizeof(Job));
  AwaitEarlierKernel();
  BlockTeam::Sync();
  kRun(*reinterpret_cast<const Job*>(job));
}

// `kRun` takes the job, and must leave blockIdx.z to the gang.
template <auto kRun, int kBound = 0, int kResident = 0, typename Job>
void Launch(const gpu::LaunchShape& shape, const Job& job, cudaStream_t stream) {
  gpu::LaunchKernel(gpu::LaunchesInGang()
                        ? reinterpret_cast<const void*>(GangKernel<Job, kRun, kBound, kResident>)
                        : reinterpret_cast<const void*>(OwnKernel<Job, kRun, kBound, kResident>),
                    shape, &job, sizeof(job), stream);
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_LAUNCH_H_
