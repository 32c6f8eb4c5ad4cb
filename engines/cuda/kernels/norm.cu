#include <algorithm>

#include "engines/cuda/kernels/norm.h"
#include "engines/cuda/kernels/values.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

// A larger group has a block, and a smaller one a warp.
constexpr int kLargestForWarp = 1024;

// The threads that work on one group.
class Team {
 public:
  __device__ explicit Team(const Norm& norm)
      : norm_(norm),
        size_(norm.group_size > kLargestForWarp ? kThreads : kWarp),
        group_(ThreadIndex() / size_),
        in_row_(static_cast<int>(group_ % norm.groups_in_row) * norm.group_size) {}

  __device__ int64_t group() const { return group_; }
  __device__ bool leads() const { return threadIdx.x % size_ == 0; }

  // Calls `each` with the index of this thread's values, their place in the group, and how many are
  // left.
  template <typename Each>
  __device__ void ForEachEight(const Each& each) const {
    for (int i = static_cast<int>(threadIdx.x % size_ * 8); i < norm_.group_size; i += 8 * size_) {
      each((group_ * norm_.group_size) + i, i, norm_.group_size - i);
    }
  }
  __device__ float Mean(float sum) const {
    return (size_ == kWarp ? OverWarp(sum, Plus()) : OverBlock(sum, Plus())) /
           static_cast<float>(norm_.group_size);
  }
  __device__ Eight Features(float* tensor, int place, int left, float otherwise) const {
    if (tensor != nullptr && norm_.features.value() == norm_.group_size && norm_.inner.value() == 1)
      return LoadEight({tensor}, place, left);
    Eight values;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int outer = norm_.inner.Quotient(in_row_ + place + i);
      values[i] = tensor == nullptr
                      ? otherwise
                      : tensor[outer - (norm_.features.Quotient(outer) * norm_.features.value())];
    }
    return values;
  }

 private:
  const Norm& norm_;
  int size_;
  int64_t group_;
  int in_row_;
};

__global__ void NormKernel(const Norm __grid_constant__ norm) {
  const Team team(norm);
  if (team.group() >= norm.groups) return;
  const auto mean_of = [&](const auto& term) {
    float sum = 0;
    team.ForEachEight([&](int64_t index, int, int left) {
      const Eight x = LoadEight(norm.x, index, left);
#pragma unroll
      for (int i = 0; i < 8; ++i) sum += i < left ? term(x[i]) : 0;
    });
    return team.Mean(sum);
  };
  const float mean = mean_of([](float x) { return x; });
  const float factor =
      1 / sqrtf(mean_of([&](float x) { return (x - mean) * (x - mean); }) + norm.epsilon);
  if (team.leads()) norm.statistics[team.group()] = {mean, factor};
  team.ForEachEight([&](int64_t index, int place, int left) {
    Eight x = LoadEight(norm.x, index, left);
    const Eight weight = team.Features(norm.weight, place, left, 1);
    const Eight bias = team.Features(norm.bias, place, left, 0);
#pragma unroll
    for (int i = 0; i < 8; ++i)
      x[i] = norm.activation.Fused(((x[i] - mean) * factor * weight[i]) + bias[i]);
    StoreEight(norm.y, index, left, x);
  });
}

__global__ void NormBackKernel(const NormBack __grid_constant__ back) {
  const Norm& norm = back.norm;
  const Team team(norm);
  if (team.group() >= norm.groups) return;
  const GroupStatistics group = norm.statistics[team.group()];
  // With the standardised values and their gradients.
  const auto for_each = [&](const auto& each) {
    team.ForEachEight([&](int64_t index, int place, int left) {
      Eight x = LoadEight(norm.x, index, left);
      Eight dy = LoadEight(back.dy, index, left);
      const Eight weight = team.Features(norm.weight, place, left, 1);
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        x[i] = i < left ? (x[i] - group.mean) * group.factor : 0;
        dy[i] *= weight[i];
      }
      each(index, left, x, dy);
    });
  };
  float plain = 0;
  float weighted = 0;
  for_each([&](int64_t, int, const Eight& x, const Eight& dy) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      plain += dy[i];
      weighted += dy[i] * x[i];
    }
  });
  plain = team.Mean(plain);
  weighted = team.Mean(weighted);
  for_each([&](int64_t index, int left, const Eight& x, Eight dy) {
#pragma unroll
    for (int i = 0; i < 8; ++i) dy[i] = group.factor * (dy[i] - plain - (x[i] * weighted));
    StoreEight(back.dx, index, left, dy, back.add);
  });
}

// A lane has a feature, and the warps take turns at the rows. The grid is (features, parts).
__global__ void FeatureKernel(const FeatureSums __grid_constant__ job) {
  constexpr int kWarps = kThreads / kWarp;
  __shared__ float of_warps[2][kWarps][kWarp];
  const int feature = static_cast<int>(blockIdx.x * kWarp) + Lane();
  const int groups_in_outer = job.features * job.inner / job.group_size;
  const int group = feature * job.inner / job.group_size;
  float plain = 0;
  float weighted = 0;
#pragma unroll 4
  for (int64_t outer = (blockIdx.y * kWarps) + WarpIndex();
       feature < job.features && outer < job.outer; outer += gridDim.y * kWarps) {
    const GroupStatistics own = job.statistics != nullptr
                                    ? job.statistics[(outer * groups_in_outer) + group]
                                    : GroupStatistics{};
    for (int i = 0; i < job.inner; ++i) {
      const int64_t index = (((outer * job.features) + feature) * job.inner) + i;
      const float dy = Load(job.dy, index);
      plain += dy;
      if (job.statistics != nullptr) weighted += dy * (Load(job.x, index) - own.mean) * own.factor;
    }
  }
  of_warps[0][WarpIndex()][Lane()] = plain;
  of_warps[1][WarpIndex()][Lane()] = weighted;
  __syncthreads();
  float* const to = WarpIndex() == 0 ? job.sums : job.weighted;
  if (WarpIndex() > 1 || to == nullptr || feature >= job.features) return;
  float sum = 0;
  for (const auto& of_warp : of_warps[WarpIndex()]) sum += of_warp[Lane()];
  to[(int64_t{blockIdx.y} * job.features) + feature] = sum;
}

gpu::LaunchShape ShapeOf(const Norm& norm) {
  return {gpu::Blocks(norm.groups, norm.group_size > kLargestForWarp ? 1 : kThreads / kWarp)};
}

}  // namespace

void Normalize(const Norm& norm, cudaStream_t stream) {
  gpu::Launch(NormKernel, ShapeOf(norm), norm, stream);
}

void NormalizeBack(const NormBack& back, cudaStream_t stream) {
  gpu::Launch(NormBackKernel, ShapeOf(back.norm), back, stream);
}

int64_t FeatureSums::BestParts() const {
  constexpr int kLeastRows = 32;
  return std::clamp<int64_t>(4 * gpu::CurrentLimits().processors / gpu::Blocks(features, kWarp), 1,
                             gpu::Blocks(outer, kLeastRows));
}

void SumFeatures(const FeatureSums& job, cudaStream_t stream) {
  gpu::Launch(FeatureKernel, {gpu::Blocks(job.features, kWarp), job.parts}, job, stream);
}

}  // namespace hogpen::fused
