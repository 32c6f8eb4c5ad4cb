#include <cmath>
#include <cstdint>

#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/normalizer.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {
namespace {

__device__ const float* Observation(const RolloutView& batch, int64_t row) {
  return reinterpret_cast<const float*>(batch.rows + (row * batch.row_bytes));
}

// Distances are from this, as in MomentsBuilder.
__device__ float Origin(const ObservationTally& job, int64_t feature) {
  return Winsorized(Observation(job.batch, 0)[job.counted[feature]], job.means[feature],
                    job.factors[feature]);
}

// The grid is (features, parts).
__device__ __forceinline__ void ObservationKernel(const ObservationTally& job) {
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
  const int64_t rows = job.batch.Index(job.batch.steps, 0);
  const bool all_count =
      job.progress->figures.steps.values[StepSums::kRows] == static_cast<double>(rows);
  FeatureMoments own;
  const auto add = [&](int64_t row) {
    const float given = Observation(job.batch, row)[place];
    const double value = Winsorized(given, mean, factor);
    own.mean += value - origin;
    own.squares += (value - origin) * (value - origin);
    own.peak = Larger()(own.peak, fabs(double{given}));
    own.distances += fabs(value - mean);
  };
  const int64_t first = place >= 0 ? (blockIdx.y * down) + sharer : rows;
  if (all_count) {
#pragma unroll 8
    for (int64_t row = first; row < rows; row += gridDim.y * down) add(row);
  } else {
    for (int64_t row = first; row < rows; row += gridDim.y * down) {
      const auto step = static_cast<int>(row / job.batch.envs);
      if (job.batch.endings()[row] != Ending::kPending &&
          job.StepOf(step, static_cast<int>(row % job.batch.envs)) < job.settings->steps)
        add(row);
    }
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

__device__ void MergeRanks(const ObservationTally& job, int64_t feature) {
  FeatureMoments total = job.totals[feature];
  for (int64_t rank = 0; rank < job.share.ranks; ++rank)
    total.Merge(job.of_ranks[(rank * job.features) + feature]);
  if (total.count == 0) return;
  job.totals[feature] = total;
  job.means[feature] = static_cast<float>(total.mean);
  job.factors[feature] = ObservationFactor(
      ObservationUnit(total.count, total.squares, total.distances, job.clips), job.clips);
}

// A warp has a feature.
__device__ __forceinline__ void MomentsKernel(const ObservationTally& job) {
  const int64_t feature = ThreadIndex() / kWarp;
  if (feature >= job.features) return;
  FeatureMoments own;
  for (int64_t part = Lane(); part < job.parts; part += kWarp) {
    const FeatureMoments& sums = job.sums[(part * job.features) + feature];
    own.mean += sums.mean;
    own.squares += sums.squares;
    own.peak = Larger()(own.peak, sums.peak);
    own.distances += sums.distances;
  }
  const FeatureMoments& total = job.totals[feature];
  own = {job.progress->figures.steps.values[StepSums::kRows],
         OverWarp(own.mean, Plus()),
         OverWarp(own.squares, Plus()),
         OverWarp(own.peak, Larger()),
         RoughObservations(total.count, total.rough),
         OverWarp(own.distances, Plus())};
  if (Lane() > 0) return;
  if (job.counted[feature] >= 0 && own.count > 0) {
    CenterFeature(own.count, Origin(job, feature), own.mean, own.squares);
  } else {
    // A mean of 0 and a deviation of 1 leave the value as it is.
    own.squares = own.distances = own.count;
  }
  job.settings->observations[feature] = own;
  job.of_ranks[(int64_t{job.share.rank} * job.features) + feature] = own;
  if (job.share.ranks == 1) MergeRanks(job, feature);
}

__device__ __forceinline__ void MergeKernel(const ObservationTally& job) {
  if (ThreadIndex() < job.features) MergeRanks(job, ThreadIndex());
}

}  // namespace

void TallyObservations(const ObservationTally& tally, cudaStream_t stream) {
  Launch<ObservationKernel>({gpu::Blocks(tally.features, kWarp), tally.parts}, tally, stream);
  Launch<MomentsKernel>({gpu::Blocks(tally.features, kThreads / kWarp)}, tally, stream);
}

void MergeObservations(const ObservationTally& tally, cudaStream_t stream) {
  Launch<MergeKernel>({gpu::Blocks(tally.features, kThreads)}, tally, stream);
}

}  // namespace hogpen::fused
