#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engines/cuda/kernels/advantages.h"
#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {
namespace {

using enum RolloutColumns::Field;

// Each step of an environment's loop would wait for memory in turn. So a warp first reads all its
// steps into the cache at once, with a lane for each step's sectors.
template <typename... T>
__device__ void ReadAhead(const IterationView& job, const T*... columns) {
  const RolloutView& batch = job.batch;
  unsigned bits = 0;
#pragma unroll 2
  for (int step = Lane(); step < batch.steps; step += kWarp) {
#pragma unroll
    for (int env = 0; env < kWarp; env += 8) {
      const int64_t index =
          batch.Index(step, Least<int>((blockIdx.x * kWarp) + env, batch.envs - 1));
      bits += (*reinterpret_cast<const uint8_t*>(columns + index) + ...);
    }
  }
  // No sum of bytes is, but the compiler must not know that the loads are for nothing.
  if (bits == ~0U) job.progress->listed_from = 0;
}

// A block is one warp, and a lane has a slot.
__device__ __forceinline__ void TallyKernel(const Preparation& job) {
  const RolloutView& batch = job.batch;
  ReadAhead(job, batch.floats(kReward), batch.endings());
  const bool has_one = ThreadIndex() < batch.envs;
  const int env = has_one ? static_cast<int>(ThreadIndex()) : batch.envs - 1;
  const FeatureMoments& before = job.progress->returns;
  const float clip = RewardLimit(job.settings->returns.reward_clip, before.peak, job.reward_sample);
  const int64_t first = job.settings->acting.first;
  const int64_t counted = job.settings->steps;
  // A rough mean may be an outlier's, beside which the others' distances would round away.
  const double origin = before.rough ? 0 : before.mean;
  RunningEpisode episode = job.running[env];
  if (before.rough) episode.discounted = {};
  StepSums own{};
  double (&sums)[StepSums::kSize] = own.values;
  float most_reward = -INFINITY;
  float most_loss = -INFINITY;
  int rows = 0;
  int rewards = 0;
  for (int step = 0; step < batch.steps; ++step) {
    const int64_t index = batch.Index(step, env);
    const float reward = batch.floats(kReward)[index];
    const Ending ending = batch.endings()[index];
    const bool counts = has_one && job.StepOf(step, env) < counted && ending != Ending::kPending;
    const bool ends = counts && ending != Ending::kNone;
    if (counts) {
      episode.score += reward;
      ++episode.length;
      ++rows;
      most_reward = Larger()(most_reward, reward);
      most_loss = Larger()(most_loss, -reward);
      if (ending == Ending::kTerminated) sums[StepSums::kTerminated] = 1;
    }
    if (counts && (reward != 0 || job.reward_sample != RewardSample::kSingle)) {
      const double sample =
          episode.discounted.Add(job.reward_sample, job.gamma, ClippedReward(reward, clip), ending);
      ++rewards;
      sums[StepSums::kDistances] += sample - origin;
      sums[StepSums::kSquares] += (sample - origin) * (sample - origin);
      sums[StepSums::kPeak] = fmax(sums[StepSums::kPeak], fabs(sample));
    }
    if (ends) {
      ++sums[StepSums::kEpisodes];
      sums[StepSums::kScores] += episode.score;
      if (job.ended != nullptr)
        job.ended[index] = {first + job.StepOf(step, env), episode.score, episode.length};
      episode = {};
    }
    const int count = __popc(__ballot_sync(~0U, ends));
    if (job.ends != nullptr && count > 0 && Lane() == 0) atomicAdd(job.ends + step, count);
  }
  if (has_one) job.running[env] = episode;
  sums[StepSums::kRows] = rows;
  sums[StepSums::kRewards] = rewards;
  sums[StepSums::kMostReward] = most_reward;
  sums[StepSums::kMostLoss] = most_loss;
#pragma unroll
  for (int i = 0; i < StepSums::kSize; ++i)
    sums[i] = i < StepSums::kSums ? OverWarp(sums[i], Plus()) : OverWarp(sums[i], Larger());
  if (Lane() == 0) job.step_sums[(job.share.rank * job.warps()) + blockIdx.x] = own;
}

// A warp for each of the sums.
__device__ void JoinSums(const StepSums* parts, int count, StepSums& all) {
  const bool adds = WarpIndex() < StepSums::kSums;
  const auto join = [&](double a, double b) { return adds ? a + b : Larger()(a, b); };
  double sum = adds ? 0 : -INFINITY;
#pragma unroll 4
  for (int part = Lane(); part < count; part += kWarp)
    sum = join(sum, parts[part].values[WarpIndex()]);
  sum = OverWarp(sum, join);
  if (Lane() == 0) all.values[WarpIndex()] = sum;
}

// One warp. From the last step back, until there are enough.
__device__ void FindLastEpisodes(const Preparation& job) {
  int found = 0;
  int listed_from = job.batch.steps;
  for (int top = job.batch.steps - 1; top >= 0; top -= kWarp) {
    const int own = top - Lane() >= 0 ? job.ends[top - Lane()] : 0;
    if (own > 0) job.ends[top - Lane()] = 0;
    for (int lane = 0; lane < kWarp && lane <= top && found < BatchReport::kLastEpisodes; ++lane) {
      found += __shfl_sync(~0U, own, lane);
      listed_from = top - lane;
    }
  }
  if (Lane() == 0) job.progress->listed_from = found > 0 ? listed_from : job.batch.steps;
}

__device__ FeatureMoments RewardMoments(const StepSums& sums, const FeatureMoments& before) {
  FeatureMoments own = {sums.values[StepSums::kRewards], sums.values[StepSums::kDistances],
                        sums.values[StepSums::kSquares], sums.values[StepSums::kPeak]};
  if (own.count > 0)
    CenterFeature(own.count, before.rough ? 0 : before.mean, own.mean, own.squares);
  own.rough = RoughRewards(before.peak, before.rough, own.peak);
  return own;
}

// One block, with a warp for each sum and another for the episodes.
__device__ __forceinline__ void SettleKernel(const Preparation& job) {
  __shared__ StepSums own;
  __shared__ StepSums of_ranks;
  if (WarpIndex() < StepSums::kSize) {
    JoinSums(job.step_sums + (job.share.rank * job.warps()), job.warps(), own);
    if (job.share.ranks > 1) JoinSums(job.step_sums, job.share.ranks * job.warps(), of_ranks);
  } else if (job.ends != nullptr) {
    FindLastEpisodes(job);
  }
  __syncthreads();
  if (threadIdx.x > 0) return;
  IterationFigures figures{.rate_factor = job.progress->rate_factor, .steps = own};
  if (job.normalizes_rewards) {
    FeatureMoments total = job.progress->returns;
    ReturnRule& rule = job.settings->returns;
    rule.reward_clip = RewardLimit(rule.reward_clip, total.peak, job.reward_sample);
    figures.returns = RewardMoments(own, total);
    total.Merge(job.share.ranks > 1 ? RewardMoments(of_ranks, total) : figures.returns);
    job.progress->returns = total;
    const RewardStatistics rewards{total.mean,
                                   total.count > 0 ? sqrt(total.squares / total.count) : 1,
                                   total.peak, job.reward_sample};
    figures.reward_scale = rewards.Factor();
    job.settings->acting.coefficients[kLargestReturn] = rewards.Apply(rule);
  }
  job.progress->figures = figures;
  job.progress->epoch = 0;
  job.progress->halted = false;
}

// As TallyKernel.
__device__ __forceinline__ void ReturnKernel(const Preparation& job) {
  const RolloutView& batch = job.batch;
  const auto env = static_cast<int>(ThreadIndex());
  AdvantageSums own;
  if (!job.replays) {
    const Trajectories steps = batch.trajectories(job.corrected, /*relinks=*/true);
    ReadAhead(job, steps.rewards, steps.endings, steps.values, steps.next_values);
    const ReturnRule rule = job.settings->returns;
    if (env < batch.envs) LambdaReturns(rule, steps, env);
#pragma unroll 8
    for (int step = 0; env < batch.envs && step < batch.steps; ++step) {
      const int64_t index = batch.Index(step, env);
      if (batch.sits_out && steps.endings[index] == Ending::kPending) continue;
      own.Add(steps.advantages[index], steps.targets[index], steps.values[index]);
    }
  }
  for (int step = job.progress->listed_from;
       job.ended != nullptr && env < batch.envs && step < batch.steps &&
       job.StepOf(step, env) < job.settings->steps;
       ++step) {
    if (const int64_t index = batch.Index(step, env); batch.endings()[index] != Ending::kNone)
      job.settings->episodes[atomicAdd(&job.progress->figures.listed, 1U)] = job.ended[index];
  }
#pragma unroll
  for (double& sum : own.sums) sum = OverWarp(sum, Plus());
  if (Lane() == 0) job.advantage_sums[(job.share.rank * job.warps()) + blockIdx.x] = own;
}

// Every block finishes the sums for itself, with a warp for each.
__device__ __forceinline__ void AdvantageKernel(const Preparation& job) {
  __shared__ double sums[AdvantageSums::kSize];
  const RolloutView& batch = job.batch;
  if (WarpIndex() < AdvantageSums::kSize) {
    double sum = 0;
#pragma unroll 4
    for (int part = Lane(); part < job.share.ranks * job.warps(); part += kWarp)
      sum += job.advantage_sums[part].sums[WarpIndex()];
    sum = OverWarp(sum, Plus());
    if (Lane() == 0) sums[WarpIndex()] = sum;
  }
  __syncthreads();
  AdvantageSums all;
#pragma unroll
  for (int i = 0; i < AdvantageSums::kSize; ++i) all.sums[i] = sums[i];
  if (ThreadIndex() == 0) job.progress->figures.explained_variance = all.ExplainedVariance();
  if (!job.standardizes_advantages) return;
  const double mean = all.Mean();
  const double factor = all.Factor();
  const Tensor advantages{batch.floats(kAdvantage)};
  const int64_t size = batch.Index(batch.steps, 0);
  for (int64_t index = 8 * ThreadIndex(); index < size; index += 8 * ThreadCount()) {
    Eight values = LoadEight(advantages, index, size - index);
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = static_cast<float>((values[i] - mean) * factor);
    StoreEight(advantages, index, size - index, values);
  }
}

}  // namespace

void TallySteps(const Preparation& job, cudaStream_t stream) {
  Launch<TallyKernel>({.across = job.warps(), .threads = kWarp}, job, stream);
}

void TakeReturns(const Preparation& job, cudaStream_t stream) {
  Launch<SettleKernel>({.threads = kWarp * (StepSums::kSize + 1)}, job, stream);
  if (job.replays && job.ended == nullptr) return;
  Launch<ReturnKernel>({.across = job.warps(), .threads = kWarp}, job, stream);
}

void StandardizeAdvantages(const Preparation& job, cudaStream_t stream) {
  const int64_t blocks =
      std::min<int64_t>(gpu::Blocks(job.batch.Index(job.batch.steps, 0), 8 * kThreads),
                        2 * gpu::CurrentLimits().processors);
  Launch<AdvantageKernel>({job.standardizes_advantages ? blocks : 1}, job, stream);
}

}  // namespace hogpen::fused
