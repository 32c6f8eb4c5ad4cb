#include <cmath>
#include <cstdint>

#include "engines/cuda/kernels/block_team.h"
#include "engines/cuda/kernels/epochs.h"
#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {
namespace {

// With more sequences than this, a slot's order is drawn in device memory.
constexpr int kMostInShared = 256;
constexpr int kSharedStride = kWarp + 1;  // Spreads a slot's order over the banks.

__device__ void TakeUpdates(const Epoch& job) {
  const IterationProgress& progress = *job.progress;
  for (int64_t i = ThreadIndex(); i < job.minibatches; i += ThreadCount()) {
    WeightUpdate update = progress.halted
                              ? WeightUpdate{}
                              : job.all_updates[(int64_t{progress.epoch} * job.minibatches) + i];
    for (OptimizerStep& step : update.groups) step.Scale(progress.rate_factor);
    job.updates[i] = update;
  }
}

// A lane of the first warp puts a slot's sequences in order. All threads then share them out, so
// that neighbours write neighbouring rows.
template <bool kMany>
__device__ __forceinline__ void ShuffleKernel(const RolloutEpoch& job) {
  const RolloutView& batch = job.batch;
  const MinibatchShuffle shuffle = job.shuffle;
  const auto first = static_cast<int>(blockIdx.x * kWarp);
  const int slots = Least(batch.envs - first, +kWarp);
  int32_t* const order = kMany ? job.order + first : reinterpret_cast<int32_t*>(SharedMemory());
  const int64_t stride = kMany ? batch.envs : kSharedStride;
  if (static_cast<int>(threadIdx.x) < slots) {
    const Random& stream = job.streams[first + Lane()];
    shuffle.Order(stream.At(job.settings->acting.first).At(job.progress->epoch), order + Lane(),
                  stride);
  }
  __syncthreads();
  TakeUpdates(job);
  for (auto i = static_cast<int>(threadIdx.x); i < slots * shuffle.sequences; i += kThreads) {
    const int slot = i / shuffle.sequences;
    const int turn = i % shuffle.sequences;
    const auto [minibatch, place] = shuffle.PlaceOf(first + slot, turn);
    const int start = order[(turn * stride) + slot] * shuffle.sequence;
    int32_t* const rows =
        job.rows + (int64_t{minibatch} * job.capacity) + (place * shuffle.sequence);
#pragma unroll 1
    for (int t = 0; t < shuffle.sequence; ++t) {
      const auto row = static_cast<int32_t>(batch.Index(start + t, first + slot));
      rows[t] = batch.sits_out && batch.endings()[row] == Ending::kPending ? Uncounted(row) : row;
    }
  }
}

// A team has a row, and the first of a sequence also has its lead-in.
template <typename Team, int kAhead>
__device__ __forceinline__ void DrawKernel(const ReplayEpoch& job) {
  const DrawView& draws = job.draws;
  const auto row = static_cast<int>(ThreadIndex() / Team::size());
  if (kAhead == 0) TakeUpdates(job);
  if (kAhead == 0 && ThreadIndex() == 0)
    *job.counts = draws.tree.total() > 0 ? static_cast<float>(job.capacity) : 0;
  unsigned long long age = 0;
  if (row < job.capacity) {
    const ReturnRule returns = job.settings->returns;
    draws.Draw<Team>(job.settings->first_update + job.progress->epoch + kAhead,
                     row / draws.sequence, returns, row % draws.sequence);
    if (Team::member() == 0 && row % draws.sequence == 0) age = draws.ages[row / draws.sequence];
  }
  age = OverWarp(age, Plus());
  if (Lane() == 0 && age > 0) atomicAdd(&job.progress->figures.ages, age);
}

template <typename Team>
void StartDraw(const gpu::LaunchShape& shape, const ReplayEpoch& job, bool ahead,
               cudaStream_t stream) {
  ahead ? Launch<DrawKernel<Team, 1>, kMostThreads>(shape, job, stream)
        : Launch<DrawKernel<Team, 0>, kMostThreads>(shape, job, stream);
}

// These three have one block.
__device__ __forceinline__ void WeighKernel(const ReplayEpoch& job) {
  job.draws.Weigh<BlockTeam>();
}

__device__ __forceinline__ void CatchUpKernel(const ReplayEpoch& job) {
  job.draws.tree.CatchUp<BlockTeam>(job.draws.replay);
}

__device__ __forceinline__ void PrioritizeKernel(const ReplayEpoch& job) {
  job.draws.Prioritize<BlockTeam>(job.priorities);
}

// A block has a minibatch.
__device__ __forceinline__ void CountKernel(const Epoch& job) {
  TakeUpdates(job);
  int count = 0;
#pragma unroll 8
  for (int i = static_cast<int>(threadIdx.x); i < job.capacity; i += kThreads)
    count += Counts(job.rows[(int64_t{blockIdx.x} * job.capacity) + i]) ? 1 : 0;
  count = OverBlock(count, Plus());
  if (threadIdx.x == 0) job.counts[blockIdx.x] = static_cast<float>(count);
}

// One warp.
__device__ __forceinline__ void EndEpochKernel(const Epoch& job) {
  IterationProgress& progress = *job.progress;
  const bool halted = progress.halted;
  TrainingResult sums;
  float kl = 0;
  int failure = job.minibatches;
  for (int i = Lane(); i < job.minibatches; i += kWarp) {
    const TrainingResult result = job.results[i];
    if (!std::isfinite(result.loss + result.gradient_norm)) failure = Least(failure, i);
    sums.Add(result);
    kl += job.results[i].statistics[job.kl.statistic];
  }
  failure = OverWarp(failure, [](int a, int b) { return Least(a, b); });
  kl = OverWarp(kl, Plus()) / static_cast<float>(job.minibatches);
  sums.loss = OverWarp(sums.loss, Plus());
  sums.gradient_norm = OverWarp(sums.gradient_norm, Plus());
  for (float& sum : sums.statistics) sum = OverWarp(sum, Plus());
  if (Lane() > 0 || halted) return;
  IterationFigures& figures = progress.figures;
  figures.sums.Add(sums);
  figures.updates += job.minibatches;
  figures.failed = failure < job.minibatches;
  if (figures.failed) figures.failure = job.results[failure];
  figures.rate_factors += progress.rate_factor * static_cast<float>(job.minibatches);
  figures.rate_factor = progress.rate_factor = job.kl.Adapt(progress.rate_factor, kl);
  progress.halted = figures.failed || job.kl.Stops(kl);
  ++progress.epoch;
}

// One block.
__device__ __forceinline__ void ConcludeKernel(const Conclusion& job) {
  const IterationFigures& figures = job.progress->figures;
  float largest = 0;
  if (figures.failed) {
    for (int64_t row = threadIdx.x; row < job.batch.Index(job.batch.steps + 2, 0);
         row += kThreads) {
      const auto* const values =
          reinterpret_cast<const float*>(job.batch.rows + (row * job.batch.row_bytes));
      for (int i = 0; i < job.floats; ++i) largest = Larger()(largest, fabsf(values[i]));
    }
    largest = OverBlock(largest, Larger());
    if (threadIdx.x == 0) job.progress->figures.largest_observation = largest;
    __syncthreads();
  }
  BlockTeam::Copy(job.settings->figures, &figures, sizeof(figures));
}

}  // namespace

void Shuffle(const RolloutEpoch& epoch, cudaStream_t stream) {
  gpu::LaunchShape shape{gpu::Blocks(epoch.batch.envs, kWarp)};
  if (epoch.shuffle.sequences > kMostInShared)
    return Launch<ShuffleKernel<true>>(shape, epoch, stream);
  shape.shared_bytes = sizeof(int32_t) * kSharedStride * epoch.shuffle.sequences;
  Launch<ShuffleKernel<false>>(shape, epoch, stream);
}

void Draw(const ReplayEpoch& epoch, bool ahead, cudaStream_t stream) {
  // So many blocks would not run at once, and would have few words for their threads.
  if (epoch.capacity > 8 * gpu::CurrentLimits().processors && epoch.draws.next_at <= 128) {
    StartDraw<LoneThread>({.across = gpu::Blocks(epoch.capacity, kWarp), .threads = kWarp}, epoch,
                          ahead, stream);
  } else if (epoch.draws.next_at <= 4096) {
    // A draw mostly waits. In few blocks, it leaves whole processors to the update beside it.
    const int threads = ahead ? kMostThreads : 4 * kWarp;
    StartDraw<WarpTeam>(
        {.across = gpu::Blocks(epoch.capacity, threads / kWarp), .threads = threads}, epoch, ahead,
        stream);
  } else {
    StartDraw<BlockTeam>({epoch.capacity}, epoch, ahead, stream);
  }
  if (epoch.priorities != nullptr) Launch<WeighKernel>({}, epoch, stream);
}

void CountRows(const Epoch& epoch, cudaStream_t stream) {
  Launch<CountKernel>({epoch.minibatches}, epoch, stream);
}

void EndEpoch(const Epoch& epoch, cudaStream_t stream) {
  Launch<EndEpochKernel>({.threads = kWarp}, epoch, stream);
}

void CatchUp(const ReplayEpoch& epoch, cudaStream_t stream) {
  Launch<CatchUpKernel, kMostThreads>(
      {.threads = epoch.draws.replay.lanes > kThreads ? kMostThreads : kThreads}, epoch, stream);
}

void Prioritize(const ReplayEpoch& epoch, cudaStream_t stream) {
  Launch<PrioritizeKernel>({}, epoch, stream);
}

void Conclude(const Conclusion& conclusion, cudaStream_t stream) {
  Launch<ConcludeKernel>({}, conclusion, stream);
}

}  // namespace hogpen::fused
