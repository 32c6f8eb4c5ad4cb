#include <cstdint>

#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/row_order.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {
namespace {

// A thread has eight values.
__device__ __forceinline__ void TransposeKernel(const RowTransposition& job) {
  const int eights = (job.width + 7) / 8;
  const int64_t row = ThreadIndex() / eights;
  const int64_t column = ThreadIndex() % eights * 8;
  if (row >= int64_t{job.outer} * job.inner) return;
  const int64_t place = (row % job.inner * job.outer) + (row / job.inner);
  StoreEight(job.to, (place * job.to_pitch) + column, job.width - column,
             LoadEight(job.from, (row * job.from_pitch) + column, job.width - column));
}

}  // namespace

void TransposeRows(const RowTransposition& job, cudaStream_t stream) {
  Launch<TransposeKernel>(
      {gpu::Blocks(gpu::Blocks(job.width, 8) * job.outer * job.inner, kThreads)}, job, stream);
}

}  // namespace hogpen::fused
