#include "engines/cuda/kernels/gathering.h"
#include "engines/cuda/kernels/values.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

__global__ void GatherKernel(const Gathering __grid_constant__ job) {
  const int64_t row = ThreadIndex() / job.lists;
  if (row >= job.rows) return;
  const auto list = static_cast<int>(ThreadIndex() - (row * job.lists));
  const int target = job.targets[list];
  const int64_t from = row * job.source_stride;
  const int64_t to = (row * job.result_stride) + target;
  float result = 0;
  int chosen = -1;
  for (int i = job.starts[list]; i < job.starts[list + 1]; ++i) {
    const int source = job.sources[i];
    if (job.kind == Gathering::kChosen && job.chosen[from + source] != target) continue;
    const float value = Load(job.source, from + source);
    if (job.kind != Gathering::kLargest) {
      result += value;
    } else if (chosen < 0 || value > result || std::isnan(value)) {
      result = value;
      chosen = source;
    }
  }
  if (job.kind == Gathering::kLargest && job.chosen != nullptr) job.chosen[to] = chosen;
  Store(job.result, to, (job.scale * result) + (job.add ? Load(job.result, to) : 0));
}

}  // namespace

void Gather(const Gathering& gathering, cudaStream_t stream) {
  gpu::Launch(GatherKernel, {gpu::Blocks(gathering.rows * gathering.lists, kThreads)}, gathering,
              stream);
}

}  // namespace hogpen::fused
