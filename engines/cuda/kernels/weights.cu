#include <algorithm>
#include <array>

#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/loss_inputs.h"
#include "engines/cuda/kernels/values.h"
#include "engines/cuda/kernels/weights.h"

namespace hogpen::fused {
namespace {

constexpr int64_t kMostBlocksEach = 1024;

// As many as one launch takes, each with blocks of its own.
template <typename Job>
struct Jobs {
  static constexpr int kMost = 48;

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
#pragma unroll
    for (int step = 32; step > 0; step /= 2) {
      if (job + step < count && starts[job + step] <= static_cast<int>(blockIdx.x)) job += step;
    }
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
  if (map.row_marks != nullptr && (map.row_marks[row] & map.column_marks[column]) != 0) return -1;
  return (down | across) < 0 ? -1 : down + across;
}

__device__ float WeightAt(const WeightMap& map, const float* weights, int row, int column) {
  const int place = PlaceOf(map, row, column);
  return place < 0 ? 0 : __ldg(weights + place);
}

// A thread makes what one lane has of a fragment. A warp then reads whole sectors, also of a matrix
// that is transposed.
template <int kInWord>
__device__ void CopyFragments(const WeightCopy& copy, const float* weights, int first, int step) {
  for (int i = first; i < SizeOf(copy.map) / (4 * kInWord); i += step) {
    const int left = i / kWarp * 8 * kInWord;
    const int strip = copy.map.width.Quotient(left);
    const int row = (strip * 16) + (Lane() / 4);
    const int column = left - (strip * copy.map.width.value()) + (Lane() % 4 * kInWord);
    Chunk chunk;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      const auto value = [&](int half) {
        return WeightAt(copy.map, weights, row + (word / 2 * 8),
                        column + (word % 2 * 4 * kInWord) + half);
      };
      chunk.values[word] =
          kInWord == 1 ? __float_as_uint(value(0)) : TwoBfloat16(value(0), value(1));
    }
    static_cast<Chunk*>(copy.to.data)[i] = chunk;
  }
}

struct CopyJobs : Jobs<WeightCopy> {
  const float* weights;
};

__device__ __forceinline__ void CopyKernel(const CopyJobs& jobs) {
  int block = 0;
  int blocks = 0;
  const WeightCopy& copy = jobs.Own(block, blocks);
  const int width = copy.map.width.value();
  const int first = (block * kThreads) + static_cast<int>(threadIdx.x);
  const int step = blocks * kThreads;
  if (copy.fragments) {
    return copy.to.bf16 ? CopyFragments<2>(copy, jobs.weights, first, step)
                        : CopyFragments<1>(copy, jobs.weights, first, step);
  }
  if (copy.map.first >= 0) {
    for (int i = 8 * first; i < SizeOf(copy.map); i += 8 * step)
      StoreEight(copy.to, i, 8,
                 LoadEight({const_cast<float*>(jobs.weights)}, copy.map.first + i, 8));
    return;
  }
#pragma unroll 4
  for (int i = first; i < SizeOf(copy.map); i += step) {
    const int row = copy.map.width.Quotient(i);
    Store(copy.to, i, WeightAt(copy.map, jobs.weights, row, i - (row * width)));
  }
}

struct CollectJobs : Jobs<GradientParts> {
  Collection collection;
};

// A thread adds up so many neighbouring values.
HOGPEN_ANY_DEVICE int RunOf(const GradientParts& parts) {
  return SizeOf(parts.map) % 4 == 0 ? 4 : 1;
}

// The threads that share each value's parts.
HOGPEN_ANY_DEVICE int SharersOf(const GradientParts& parts) {
  return parts.count > 64 ? 16 : (parts.count > 8 ? 4 : 1);
}

constexpr int kSquaredAtOnce = 8;

// Returns the sum of this thread's squares.
__device__ float SquareInPlace(const GradientParts& job, int block, int blocks) {
  using Run = Vector<float, 4>;
  float squares = 0;
#pragma unroll kSquaredAtOnce
  for (int run = (block * kThreads) + static_cast<int>(threadIdx.x); run < SizeOf(job.map) / 4;
       run += blocks * kThreads) {
    const Run own = reinterpret_cast<const Run*>(job.parts)[run];
    for (const float value : own.values) squares += value * value;
  }
  return job.last_use ? squares : 0;
}

int64_t BlocksOf(const GradientParts& parts) {
  if (parts.in_place) return gpu::Blocks(SizeOf(parts.map), 4 * kSquaredAtOnce * kThreads);
  const int64_t threads = int64_t{SizeOf(parts.map)} / RunOf(parts) * SharersOf(parts);
  return std::min(gpu::Blocks(threads, kThreads), kMostBlocksEach / 2);
}

// Returns the sum of this thread's squares.
template <int kRun>
__device__ float CollectParts(const GradientParts& job, float* gradient, int block, int blocks) {
  using Run = Vector<float, kRun>;
  __shared__ Run shares[kThreads];
  const int runs = SizeOf(job.map) / kRun;
  const int sharers = SharersOf(job);
  const int across = kThreads / sharers;
  const int sharer = static_cast<int>(threadIdx.x) / across;
  float squares = 0;
  for (int first = block * across; first < runs; first += blocks * across) {
    const int run = first + (static_cast<int>(threadIdx.x) % across);
    const bool writes = sharer == 0 && run < runs;
    int places[kRun];
    Run sums{};
#pragma unroll
    for (int k = 0; writes && k < kRun; ++k) {
      const int i = (run * kRun) + k;
      const int row = job.map.width.Quotient(i);
      places[k] = job.map.first >= 0 ? job.map.first + i
                                     : PlaceOf(job.map, row, i - (row * job.map.width.value()));
    }
    const auto add = [&](const Run& other) {
#pragma unroll
      for (int k = 0; k < kRun; ++k) sums.values[k] += other.values[k];
    };
#pragma unroll 9
    for (int64_t part = sharer; part < (run < runs ? job.count : 0); part += sharers)
      add(Run(reinterpret_cast<const Run*>(job.parts)[(part * runs) + run]));
    if (sharers > 1) {
      __syncthreads();
      shares[threadIdx.x] = sums;
      __syncthreads();
      for (int other = 1; writes && other < sharers; ++other)
        add(shares[(other * across) + threadIdx.x]);
    }
    if (!writes) continue;
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      if (places[k] < 0) continue;
      if (!job.first_use) sums.values[k] += gradient[places[k]];
      if (job.map.first < 0) gradient[places[k]] = sums.values[k];
      if (job.last_use) squares += sums.values[k] * sums.values[k];
    }
    if (job.map.first >= 0) *reinterpret_cast<Run*>(gradient + places[0]) = sums;
  }
  return squares;
}

// The warps take turns at the sums.
__device__ void FinishLoss(const Collection& collection) {
  for (int index = WarpIndex(); index < kLossSums; index += kThreads / kWarp) {
    float sum = 0;
    for (int block = Lane(); block < collection.loss_blocks; block += kWarp)
      sum += collection.loss_sums[(block * kLossSums) + index];
    sum = OverWarp(sum, Plus());
    if (Lane() > 0) continue;
    (index > 0 ? collection.result->statistics[index - 1] : collection.result->loss) = sum;
    // A bounded slope can leave the gradient of such a loss finite.
    if (index == 0) collection.squares[blockIdx.x] = std::isfinite(sum) ? 0 : NAN;
  }
}

// A block beyond those of the jobs finishes the loss.
__device__ __forceinline__ void CollectKernel(const CollectJobs& jobs) {
  if (static_cast<int>(blockIdx.x) == jobs.starts[jobs.count]) return FinishLoss(jobs.collection);
  int block = 0;
  int blocks = 0;
  const GradientParts& job = jobs.Own(block, blocks);
  float squares = 0;
  if (job.in_place) {
    squares = SquareInPlace(job, block, blocks);
  } else if (RunOf(job) == 4) {
    squares = CollectParts<4>(job, jobs.collection.gradient, block, blocks);
  } else {
    squares = CollectParts<1>(job, jobs.collection.gradient, block, blocks);
  }
  squares = OverBlock(squares, Plus());
  if (threadIdx.x == 0) jobs.collection.squares[blockIdx.x] = squares;
}

}  // namespace

void CopyWeights(std::span<const WeightCopy> copies, const float* weights, cudaStream_t stream) {
  while (!copies.empty()) {
    CopyJobs jobs{{}, weights};
    for (; !copies.empty() && !jobs.full(); copies = copies.subspan(1)) {
      const WeightCopy& copy = copies[0];
      const int64_t each =
          copy.fragments ? 16 / copy.to.value_bytes() : (copy.map.first >= 0 ? 16 : 2);
      jobs.Add(copy, std::min(gpu::Blocks(SizeOf(copy.map), each * kThreads), kMostBlocksEach));
    }
    Launch<CopyKernel>({jobs.blocks()}, jobs, stream);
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
    Launch<CollectKernel>({jobs.blocks() + (all.empty() ? 1 : 0)}, jobs, stream);
    collection.squares += jobs.blocks();
  } while (!all.empty());
}

}  // namespace hogpen::fused
