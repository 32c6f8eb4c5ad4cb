#include "engines/cuda/kernels/feed.h"
#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {
namespace {

// A thread looks its sources up once for this many rows, and has all their loads in flight at once.
constexpr int kRowsEach = 4;

struct FeedJob {
  Feed feed;
  RowList rows;
};

// A thread makes eight consecutive values of a few rows.
template <typename T, int kRun>
__device__ __forceinline__ void FeedKernel(const FeedJob& job) {
  constexpr int kLoads = 8 / kRun;
  const Feed& feed = job.feed;
  const int eights = (feed.size + 7) / 8;
  const auto first = static_cast<int>(ThreadIndex() / eights * kRowsEach);
  const auto place = static_cast<int>(ThreadIndex() % eights * 8);
  if (first >= job.rows.count) return;
  int32_t sources[kLoads];
#pragma unroll
  for (int i = 0; i < kLoads; ++i)
    sources[i] = place + (i * kRun) < feed.size ? feed.sources[(place / kRun) + i] : Feed::kZeros;

  Vector<T, kRun> loaded[kRowsEach][kLoads] = {};
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) {
    const auto* const row =
        reinterpret_cast<const T*>(job.rows[Least(first + r, job.rows.count - 1)] + feed.offset);
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      if (sources[i] >= 0)
        loaded[r][i] = *reinterpret_cast<const Vector<T, kRun>*>(row + sources[i]);
    }
  }
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) {
    if (first + r >= job.rows.count) break;
    Eight values;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const float value = ToFloat(loaded[r][i / kRun].values[i % kRun]);
      // Only floats have a normaliser.
      values[i] =
          sizeof(T) == 1
              ? value * feed.scaling.scale
              : (sources[i / kRun] < 0 ? 0 : feed.scaling(value, sources[i / kRun] + (i % kRun)));
    }
    StoreEight(feed.result, ((job.rows.first + first + r) * feed.result_stride) + place,
               feed.size - place, values);
  }
}

}  // namespace

void FeedRows(const Feed& feed, const RowList& rows, cudaStream_t stream) {
  const gpu::LaunchShape shape{
      gpu::Blocks(gpu::Blocks(feed.size, 8) * gpu::Blocks(rows.count, kRowsEach), kThreads)};
  const FeedJob job{feed, rows};
  if (feed.run == 4) {
    return feed.bytes ? Launch<FeedKernel<uint8_t, 4>>(shape, job, stream)
                      : Launch<FeedKernel<float, 4>>(shape, job, stream);
  }
  feed.bytes ? Launch<FeedKernel<uint8_t, 1>>(shape, job, stream)
             : Launch<FeedKernel<float, 1>>(shape, job, stream);
}

}  // namespace hogpen::fused
