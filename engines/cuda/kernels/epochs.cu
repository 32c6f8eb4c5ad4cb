#include "engines/cuda/kernels/epochs.h"
#include "engines/cuda/kernels/values.h"
#include "gpu/launch.h"
#include "objectives/scaling.h"

namespace hogpen::fused {
namespace {

// With more sequences than this, an environment's order is drawn in device memory.
constexpr int kMostInShared = 256;

// A block is one warp, and a lane has an environment.
__global__ void DealKernel(const Epoch __grid_constant__ job) {
  const BatchView& batch = job.batch;
  const int epoch = job.progress->epoch;
  for (int64_t i = ThreadIndex(); i < job.minibatches; i += ThreadCount()) {
    job.steps[i] = job.progress->halted ? OptimizerStep{}
                                        : job.all_steps[(int64_t{epoch} * job.minibatches) + i];
  }
  const auto env = static_cast<int>(ThreadIndex());
  if (env >= batch.envs) return;
  const int count = batch.steps / job.sequence;
  int32_t* const order =
      count > kMostInShared ? job.order + env : reinterpret_cast<int32_t*>(SharedMemory()) + Lane();
  const int64_t stride = count > kMostInShared ? batch.envs : kWarp;
  for (int i = 0; i < count; ++i) order[i * stride] = i;
  Random random = job.streams[env].At(job.settings->acting.first).At(epoch);
  Shuffle(order, count, stride, random);

  int minibatch = env * count % job.minibatches;
  int place = env * count / job.minibatches;
  for (int i = 0; i < count; ++i) {
    int32_t* const rows = job.rows + (int64_t{minibatch} * job.capacity) + (place * job.sequence);
    const int first = order[i * stride] * job.sequence;
    for (int t = 0; t < job.sequence; ++t)
      rows[t] = static_cast<int32_t>(batch.Index(first + t, env));
    if (++minibatch < job.minibatches) continue;
    minibatch = 0;
    ++place;
  }
}

// One warp.
__global__ void EndEpochKernel(const Epoch __grid_constant__ job) {
  TurnProgress& progress = *job.progress;
  const bool halted = progress.halted;
  TrainingResult sums;
  int failure = job.minibatches;
  for (int i = Lane(); i < job.minibatches; i += kWarp) {
    const TrainingResult result = job.results[i];
    if (!std::isfinite(result.loss + result.gradient_norm)) failure = Least(failure, i);
    sums.loss += result.loss;
    sums.gradient_norm += result.gradient_norm;
    for (int k = 0; k < kMaxLossStatistics; ++k) sums.statistics[k] += result.statistics[k];
  }
  failure = OverWarp(failure, [](int a, int b) { return Least(a, b); });
  const float kl = OverWarp(sums.statistics[ClippedSurrogateLoss::kApproxKl], Plus()) /
                   static_cast<float>(job.minibatches);
  TrainingResult total = progress.figures.sums;
  total.loss += OverWarp(sums.loss, Plus());
  total.gradient_norm += OverWarp(sums.gradient_norm, Plus());
  for (int k = 0; k < kMaxLossStatistics; ++k)
    total.statistics[k] += OverWarp(sums.statistics[k], Plus());
  if (Lane() > 0 || halted) return;
  TurnFigures& figures = progress.figures;
  figures.sums = total;
  figures.updates += job.minibatches;
  figures.failed = failure < job.minibatches;
  if (figures.failed) figures.failure = job.results[failure];
  progress.halted = figures.failed || kl > job.settings->target_kl;
  ++progress.epoch;
}

__device__ const float* Observation(const BatchView& batch, int64_t row) {
  return reinterpret_cast<const float*>(batch.rows + (row * batch.row_bytes));
}

// Distances are from this, as in MomentsBuilder.
__device__ float Origin(const ObservationTally& job, int64_t feature) {
  return Winsorized(Observation(job.batch, 0)[job.counted[feature]], job.means[feature],
                    job.factors[feature]);
}

// The grid is (features, parts).
__global__ void ObservationKernel(const ObservationTally __grid_constant__ job) {
  __shared__ double shares[4][kThreads];
  const int across = Least(job.features, kWarp);
  const int down = kThreads / across;
  const int sharer = static_cast<int>(threadIdx.x) / across;
  const int feature = static_cast<int>((blockIdx.x * across) + (threadIdx.x % across));
  const bool has_one = feature < job.features && sharer < down;
  const int place = has_one ? job.counted[feature] : -1;
  const double origin = place >= 0 ? Origin(job, feature) : 0;
  const float mean = place >= 0 ? job.means[feature] : 0;
  const float factor = place >= 0 ? job.factors[feature] : 0;
  FeatureMoments own;
#pragma unroll 8
  for (int64_t row = (blockIdx.y * down) + sharer;
       place >= 0 && row < job.batch.Index(job.batch.steps, 0); row += gridDim.y * down) {
    const float given = Observation(job.batch, row)[place];
    const double value = Winsorized(given, mean, factor);
    own.mean += value - origin;
    own.squares += (value - origin) * (value - origin);
    own.peak = Larger()(own.peak, fabs(double{given}));
    own.distances += fabs(value - mean);
  }
  shares[0][threadIdx.x] = own.mean;
  shares[1][threadIdx.x] = own.squares;
  shares[2][threadIdx.x] = own.peak;
  shares[3][threadIdx.x] = own.distances;
  __syncthreads();
  if (!has_one || sharer > 0) return;
  for (int other = static_cast<int>(threadIdx.x) + across; other < down * across; other += across) {
    own.mean += shares[0][other];
    own.squares += shares[1][other];
    own.peak = Larger()(own.peak, shares[2][other]);
    own.distances += shares[3][other];
  }
  job.sums[(int64_t{blockIdx.y} * job.features) + feature] = own;
}

// A warp has a feature.
__global__ void NormalizerKernel(const ObservationTally __grid_constant__ job) {
  const int64_t feature = ThreadIndex() / kWarp;
  if (feature >= job.features) return;
  FeatureMoments own;
  for (int64_t part = Lane(); part < job.parts; part += kWarp) {
    const FeatureMoments& sums = job.sums[(part * job.features) + feature];
    own = {0,
           own.mean + sums.mean,
           own.squares + sums.squares,
           Larger()(own.peak, sums.peak),
           false,
           own.distances + sums.distances};
  }
  own = {static_cast<double>(job.batch.Index(job.batch.steps, 0)),
         OverWarp(own.mean, Plus()),
         OverWarp(own.squares, Plus()),
         OverWarp(own.peak, Larger()),
         false,
         OverWarp(own.distances, Plus())};
  if (Lane() > 0) return;
  if (job.counted[feature] >= 0) {
    CenterFeature(own.count, Origin(job, feature), own.mean, own.squares);
  } else {
    // A mean of 0 and a deviation of 1 leave the value as it is.
    own.squares = own.distances = own.count;
  }
  FeatureMoments& total = job.totals[feature];
  own.rough = RoughObservations(total.count, total.rough);
  job.settings->observations[feature] = own;
  total.Merge(own);
  job.means[feature] = static_cast<float>(total.mean);
  job.factors[feature] = ObservationFactor(
      ObservationUnit(total.count, total.squares, total.distances, job.clips), job.clips);
}

// One block.
__global__ void ConcludeKernel(const Conclusion __grid_constant__ job) {
  const TurnFigures& figures = job.progress->figures;
  float largest = 0;
  if (figures.failed) {
    for (int64_t row = threadIdx.x; row < job.batch.Index(job.batch.steps + 2, 0);
         row += kThreads) {
      for (int i = 0; i < job.floats; ++i)
        largest = Larger()(largest, fabsf(Observation(job.batch, row)[i]));
    }
    largest = OverBlock(largest, Larger());
    if (threadIdx.x == 0) job.progress->figures.largest_observation = largest;
    __syncthreads();
  }
  for (size_t i = threadIdx.x; i < sizeof(figures) / sizeof(uint32_t); i += kThreads) {
    reinterpret_cast<uint32_t*>(job.settings->figures)[i] =
        reinterpret_cast<const uint32_t*>(&figures)[i];
  }
}

}  // namespace

void BeginEpoch(const Epoch& epoch, cudaStream_t stream) {
  const int count = epoch.batch.steps / epoch.sequence;
  gpu::Launch(DealKernel,
              {.across = gpu::Blocks(epoch.batch.envs, kWarp),
               .threads = kWarp,
               .shared_bytes = count > kMostInShared ? 0 : sizeof(int32_t) * kWarp * count},
              epoch, stream);
}

void EndEpoch(const Epoch& epoch, cudaStream_t stream) {
  gpu::Launch(EndEpochKernel, {.threads = kWarp}, epoch, stream);
}

void TallyObservations(const ObservationTally& tally, cudaStream_t stream) {
  gpu::Launch(ObservationKernel, {gpu::Blocks(tally.features, kWarp), tally.parts}, tally, stream);
  gpu::Launch(NormalizerKernel, {gpu::Blocks(tally.features, kThreads / kWarp)}, tally, stream);
}

void Conclude(const Conclusion& conclusion, cudaStream_t stream) {
  gpu::Launch(ConcludeKernel, {}, conclusion, stream);
}

}  // namespace hogpen::fused
