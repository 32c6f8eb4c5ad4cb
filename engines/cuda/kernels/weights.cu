#include <algorithm>

#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/weight_jobs.h"
#include "engines/cuda/kernels/weights.h"

namespace hogpen::fused {
namespace {

// More blocks would only wait for these, and each would have to find its job first.
constexpr int kResident = 5;

int64_t BlocksFor(int slices) {
  return std::min<int64_t>(gpu::Blocks(slices, kThreads / kWarp),
                           kResident * gpu::CurrentLimits().processors);
}

int64_t BlocksFor(const CollectJobs& jobs) { return BlocksFor(jobs.slices() + jobs.loss_slices); }

int ValuesOfLane(const WeightCopy& copy) {
  if (copy.fragments) return 16 / copy.to.value_bytes();
  return copy.map.first >= 0 ? 8 * kEightsOfLane : kValuesOfLane;
}

int ValuesOfSlice(const GradientParts& parts) {
  return parts.in_place ? 4 * kSquaresOfLane * kWarp : RunOf(parts) * kWarp / SharersOf(parts);
}

}  // namespace

CopyJobs::CopyJobs(std::span<const WeightCopy>& copies, const float* weights) : weights(weights) {
  for (; !copies.empty() && count < kMost; copies = copies.subspan(1)) {
    const WeightCopy& copy = copies[0];
    Add(copy, static_cast<int>(gpu::Blocks(SizeOf(copy.map), ValuesOfLane(copy) * kWarp)));
  }
}

CollectJobs::CollectJobs(std::span<const GradientParts>& all, const Collection& collection)
    : collection(collection) {
  // A later use must follow the earlier ones.
  for (; !all.empty() && count < kMost && (count == 0 || all[0].first_use); all = all.subspan(1))
    Add(all[0], static_cast<int>(gpu::Blocks(SizeOf(all[0].map), ValuesOfSlice(all[0]))));
  if (all.empty()) loss_slices = kLossSums;
}

void CopyWeights(std::span<const WeightCopy> copies, const float* weights, cudaStream_t stream) {
  while (!copies.empty()) {
    const CopyJobs jobs(copies, weights);
    Launch<CopyKernel, kThreads, kResident>({BlocksFor(jobs.slices())}, jobs, stream);
  }
}

int CountSquares(std::span<const GradientParts> all) {
  int64_t count = 0;
  do {
    count += BlocksFor(CollectJobs(all, {}));
  } while (!all.empty());
  return static_cast<int>(count);
}

void Collect(std::span<const GradientParts> all, Collection collection, cudaStream_t stream) {
  do {
    const CollectJobs jobs(all, collection);
    Launch<CollectKernel, kThreads, kResident>({BlocksFor(jobs)}, jobs, stream);
    collection.squares += BlocksFor(jobs);
  } while (!all.empty());
}

}  // namespace hogpen::fused
