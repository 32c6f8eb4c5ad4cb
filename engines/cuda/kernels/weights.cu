#include <algorithm>
#include <array>

#include "engines/cuda/kernels/loss_inputs.h"
#include "engines/cuda/kernels/values.h"
#include "engines/cuda/kernels/weights.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

constexpr int64_t kMostBlocksEach = 1024;

// As many as one launch takes, each with blocks of its own.
template <typename Job>
struct Jobs {
  static constexpr int kMost = 56;

  bool full() const { return count == kMost; }
  int blocks() const { return starts[count]; }
  void Add(const Job& job, int64_t blocks) {
    jobs[count] = job;
    starts[count + 1] = starts[count] + static_cast<int>(blocks);
    ++count;
  }
  // This block's job, its number among that job's blocks, and theirs.
  __device__ const Job& Own(int& block, int& blocks) const {
    int job = 0;
    while (starts[job + 1] <= static_cast<int>(blockIdx.x)) ++job;
    block = static_cast<int>(blockIdx.x) - starts[job];
    blocks = starts[job + 1] - starts[job];
    return jobs[job];
  }

  int count = 0;
  std::array<int, kMost + 1> starts{};
  std::array<Job, kMost> jobs;
};

HOGPEN_ANY_DEVICE int SizeOf(const WeightMap& map) { return map.height * map.width.value(); }

__device__ int PlaceOf(const WeightMap& map, int row, int column) {
  const int down = map.rows[row];
  const int across = map.columns[column];
  return (down | across) < 0 ? -1 : down + across;
}

template <typename Each>
__device__ void ForEachEight(const WeightMap& map, int block, int blocks, const Each& each) {
  for (int i = 8 * ((block * kThreads) + static_cast<int>(threadIdx.x)); i < SizeOf(map);
       i += 8 * blocks * kThreads)
    each(i);
}

struct CopyJobs : Jobs<WeightCopy> {
  const float* weights;
};

__global__ void CopyKernel(const CopyJobs __grid_constant__ jobs) {
  int block = 0;
  int blocks = 0;
  const WeightCopy& copy = jobs.Own(block, blocks);
  const int width = copy.map.width.value();
  if (copy.map.first >= 0 && !copy.fragments) {
    return ForEachEight(copy.map, block, blocks, [&](int i) {
      StoreEight(copy.to, i, 8,
                 LoadEight({const_cast<float*>(jobs.weights)}, copy.map.first + i, 8));
    });
  }
#pragma unroll 4
  for (int i = (block * kThreads) + static_cast<int>(threadIdx.x); i < SizeOf(copy.map);
       i += blocks * kThreads) {
    const int row = copy.map.width.Quotient(i);
    const int column = i - (row * width);
    int to = i;
    if (copy.fragments) {
      const int halves = copy.to.bf16 ? 1 : 0;
      const int word = column >> halves;
      const int fragment = (row / 16 * ((width >> halves) / 8)) + (word / 8);
      const int lane = (row % 8 * 4) + (word % 4);
      to = (((((fragment * kWarp) + lane) * 4) + (row / 8 % 2 * 2) + (word / 4 % 2)) << halves) +
           (column & halves);
    }
    const int place = PlaceOf(copy.map, row, column);
    Store(copy.to, to, place < 0 ? 0 : __ldg(jobs.weights + place));
  }
}

struct CollectJobs : Jobs<GradientParts> {
  Collection collection;
};

// The warps that share each value's parts.
HOGPEN_ANY_DEVICE int SharersOf(const GradientParts& parts) {
  return parts.count > 8 ? kThreads / kWarp : 1;
}
HOGPEN_ANY_DEVICE bool InEights(const GradientParts& parts) {
  return parts.map.first >= 0 && parts.count <= 2;
}

int64_t BlocksOf(const GradientParts& parts) {
  const int each = InEights(parts) ? 16 * kThreads : kThreads;
  return std::min(gpu::Blocks(int64_t{SizeOf(parts.map)} * SharersOf(parts), each),
                  kMostBlocksEach);
}

// A warp for each sum.
__device__ void FinishLoss(const Collection& collection) {
  if (WarpIndex() >= kLossSums) return;
  float sum = 0;
  for (int block = Lane(); block < collection.loss_blocks; block += kWarp)
    sum += collection.loss_sums[(block * kLossSums) + WarpIndex()];
  sum = OverWarp(sum, Plus());
  if (Lane() > 0) return;
  if (WarpIndex() > 0) {
    collection.result->statistics[WarpIndex() - 1] = sum;
    return;
  }
  collection.result->loss = sum;
  // A bounded slope can leave the gradient of such a loss finite.
  collection.squares[blockIdx.x] = std::isfinite(sum) ? 0 : NAN;
}

// A block beyond those of the jobs finishes the loss.
__global__ void CollectKernel(const CollectJobs __grid_constant__ jobs) {
  __shared__ float shares[kThreads];
  if (static_cast<int>(blockIdx.x) == jobs.starts[jobs.count]) return FinishLoss(jobs.collection);
  int block = 0;
  int blocks = 0;
  const GradientParts& job = jobs.Own(block, blocks);
  const int size = SizeOf(job.map);
  const int sharers = SharersOf(job);
  const int values = kThreads / sharers;
  const int sharer = static_cast<int>(threadIdx.x) / values;
  float squares = 0;
  if (InEights(job)) {
    const Tensor gradient{jobs.collection.gradient + job.map.first};
    ForEachEight(job.map, block, blocks, [&](int i) {
      Eight sums = job.first_use ? Eight() : LoadEight(gradient, i, 8);
      for (int64_t part = 0; part < job.count; ++part) {
        const Eight own = LoadEight({const_cast<float*>(job.parts)}, (part * size) + i, 8);
#pragma unroll
        for (int k = 0; k < 8; ++k) sums[k] += own[k];
      }
      StoreEight(gradient, i, 8, sums);
#pragma unroll
      for (int k = 0; job.last_use && k < 8; ++k) squares += sums[k] * sums[k];
    });
  }
  for (int first = block * values; !InEights(job) && first < size; first += blocks * values) {
    const int i = Least(first + (static_cast<int>(threadIdx.x) % values), size);
    const int row = job.map.width.Quotient(i);
    const int place = i < size ? PlaceOf(job.map, row, i - (row * job.map.width.value())) : -1;
    float sum = 0;
#pragma unroll 8
    for (int64_t part = sharer; i < size && part < job.count; part += sharers)
      sum += job.parts[(part * size) + i];
    if (sharers > 1) {
      __syncthreads();
      shares[threadIdx.x] = sum;
      __syncthreads();
      for (int other = 1; sharer == 0 && other < sharers; ++other)
        sum += shares[(other * values) + threadIdx.x];
    }
    if (sharer > 0 || place < 0) continue;
    if (!job.first_use) sum += jobs.collection.gradient[place];
    jobs.collection.gradient[place] = sum;
    if (job.last_use) squares += sum * sum;
  }
  squares = OverBlock(squares, Plus());
  if (threadIdx.x == 0) jobs.collection.squares[blockIdx.x] = squares;
}

}  // namespace

void CopyWeights(std::span<const WeightCopy> copies, const float* weights, cudaStream_t stream) {
  while (!copies.empty()) {
    CopyJobs jobs{{}, weights};
    for (; !copies.empty() && !jobs.full(); copies = copies.subspan(1)) {
      const int each = copies[0].map.first >= 0 && !copies[0].fragments ? 16 * kThreads : kThreads;
      jobs.Add(copies[0], std::min(gpu::Blocks(SizeOf(copies[0].map), each), kMostBlocksEach));
    }
    gpu::Launch(CopyKernel, {jobs.blocks()}, jobs, stream);
  }
}

int CountSquares(std::span<const GradientParts> all) {
  int64_t count = 1;
  for (const GradientParts& parts : all) count += BlocksOf(parts);
  return static_cast<int>(count);
}

void Collect(std::span<const GradientParts> all, Collection collection, cudaStream_t stream) {
  do {
    CollectJobs jobs{{}, collection};
    // A later use must follow the earlier ones.
    for (; !all.empty() && !jobs.full() && (jobs.count == 0 || all[0].first_use);
         all = all.subspan(1))
      jobs.Add(all[0], BlocksOf(all[0]));
    gpu::Launch(CollectKernel, {jobs.blocks() + (all.empty() ? 1 : 0)}, jobs, stream);
    collection.squares += jobs.blocks();
  } while (!all.empty());
}

}  // namespace hogpen::fused
