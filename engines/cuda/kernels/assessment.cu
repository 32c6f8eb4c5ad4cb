#include <algorithm>

#include "engines/cuda/kernels/assessment.h"
#include "engines/cuda/kernels/values.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

// Each step of an environment's loop would wait for memory in turn. So a warp first reads all its
// steps into the cache at once, with a lane for each step's sectors.
template <typename... T>
__device__ void ReadAhead(const TurnView& job, const T*... columns) {
  const BatchView& batch = job.batch;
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

// A thread has a row.
__global__ void ReassessKernel(const Reassessment __grid_constant__ job) {
  if (ThreadIndex() >= job.count) return;
  const BatchView& batch = job.batch;
  const Distribution& policy = job.policy;
  const int64_t index = job.first + ThreadIndex();
  const float* const outputs = job.outputs + (ThreadIndex() * job.columns);
  const float value = outputs[policy.value_at()];
  if (index >= batch.envs && batch.endings[index - batch.envs] == Ending::kNone)
    batch.next_values[index - batch.envs] = value;
  if (index >= batch.Index(batch.steps, 0)) return;
  const float now = policy.LogProbability(
      outputs,
      {batch.choices + (index * policy.choices), batch.samples + (index * policy.continuous),
       policy.masked ? batch.masks + (index * policy.logits) : nullptr});
  batch.values[index] = value;
  batch.weights[index] = expf(fminf(now - batch.log_probabilities[index], 0));
  batch.log_probabilities[index] = now;
}

// A block is one warp, and a lane has an environment.
__global__ void TallyKernel(const Assessment __grid_constant__ job) {
  const BatchView& batch = job.batch;
  ReadAhead(job, batch.rewards, batch.endings);
  const bool has_one = ThreadIndex() < batch.envs;
  const int env = has_one ? static_cast<int>(ThreadIndex()) : batch.envs - 1;
  const FeatureMoments& before = job.progress->returns;
  const float clip = RewardLimit(job.settings->returns.reward_clip, before.peak, kReturnGrowth);
  const int64_t first = job.settings->acting.first;
  const int64_t counted = job.settings->steps;
  // A rough mean may be an outlier's, beside which the others' distances would round away.
  const double origin = before.rough ? 0 : before.mean;
  RunningEpisode episode = job.running[env];
  if (before.rough) episode.discounted = 0;
  StepSums own{{0, 0, 0, 0, 0, -INFINITY, -INFINITY, 0}};
  double (&sums)[StepSums::kSize] = own.values;
  for (int step = 0; step < batch.steps; ++step) {
    const int64_t index = batch.Index(step, env);
    const bool counts = has_one && index < counted;
    const float reward = batch.rewards[index];
    const Ending ending = batch.endings[index];
    const bool ends = counts && ending != Ending::kNone;
    if (counts) {
      episode = {(job.gamma * episode.discounted) + ClippedReward(reward, clip),
                 episode.score + reward, episode.length + 1};
      sums[StepSums::kDistances] += episode.discounted - origin;
      sums[StepSums::kSquares] += (episode.discounted - origin) * (episode.discounted - origin);
      sums[StepSums::kPeak] = fmax(sums[StepSums::kPeak], fabs(episode.discounted));
      sums[StepSums::kMostReward] = Larger()(sums[StepSums::kMostReward], double{reward});
      sums[StepSums::kMostLoss] = Larger()(sums[StepSums::kMostLoss], double{-reward});
      if (ending == Ending::kTerminated) sums[StepSums::kTerminated] = 1;
    }
    if (ends) {
      ++sums[StepSums::kEpisodes];
      sums[StepSums::kScores] += episode.score;
      if (job.ended != nullptr) job.ended[index] = {first + index, episode.score, episode.length};
      episode = {};
    }
    const int count = __popc(__ballot_sync(~0U, ends));
    if (job.ends != nullptr && count > 0 && Lane() == 0) atomicAdd(job.ends + step, count);
  }
  if (has_one) job.running[env] = episode;
#pragma unroll
  for (int i = 0; i < StepSums::kSize; ++i)
    sums[i] = i < StepSums::kSums ? OverWarp(sums[i], Plus()) : OverWarp(sums[i], Larger());
  if (Lane() == 0) job.step_sums[blockIdx.x] = own;
}

// One block, with a warp for each sum.
__global__ void SettleKernel(const Assessment __grid_constant__ job) {
  static_assert(StepSums::kSize == kThreads / kWarp);
  __shared__ StepSums all;
  const BatchView& batch = job.batch;
  const bool adds = WarpIndex() < StepSums::kSums;
  const auto join = [&](double a, double b) { return adds ? a + b : Larger()(a, b); };
  double sum = adds ? 0 : -INFINITY;
#pragma unroll 4
  for (int warp = Lane(); warp * kWarp < batch.envs; warp += kWarp)
    sum = join(sum, job.step_sums[warp].values[WarpIndex()]);
  sum = OverWarp(sum, join);
  if (Lane() == 0) all.values[WarpIndex()] = sum;
  if (job.ends != nullptr && WarpIndex() == 1) {
    // From the last step back, until there are enough.
    int found = 0;
    int listed_from = batch.steps;
    for (int top = batch.steps - 1; top >= 0; top -= kWarp) {
      const int own = top - Lane() >= 0 ? job.ends[top - Lane()] : 0;
      if (own > 0) job.ends[top - Lane()] = 0;
      for (int lane = 0; lane < kWarp && lane <= top && found < BatchReport::kLastEpisodes;
           ++lane) {
        found += __shfl_sync(~0U, own, lane);
        listed_from = top - lane;
      }
    }
    if (Lane() == 0) job.progress->listed_from = found > 0 ? listed_from : batch.steps;
  }
  __syncthreads();
  if (threadIdx.x > 0) return;

  TurnFigures figures{.steps = all};
  if (job.normalize_rewards) {
    FeatureMoments total = job.progress->returns;
    FeatureMoments& own = figures.returns = {
        static_cast<double>(job.settings->steps), all.values[StepSums::kDistances],
        all.values[StepSums::kSquares], all.values[StepSums::kPeak]};
    CenterFeature(own.count, total.rough ? 0 : total.mean, own.mean, own.squares);
    own.rough = RoughRewards(total.peak, total.rough, own.peak);
    float& clip = job.settings->returns.reward_clip;
    clip = RewardLimit(clip, total.peak, kReturnGrowth);
    total.Merge(own);
    job.progress->returns = total;
    figures.reward_scale = RewardFactor(total.mean, sqrt(total.squares / total.count));
    const float scale = job.settings->returns.reward_scale *= figures.reward_scale;
    if (job.threshold_at >= 0) {
      *reinterpret_cast<float*>(job.settings->loss + job.threshold_at) =
          SmoothL1Threshold(static_cast<float>(total.peak * scale));
    }
  }
  job.progress->figures = figures;
  job.progress->epoch = 0;
  job.progress->halted = false;
}

// As TallyKernel.
__global__ void ReturnKernel(const Assessment __grid_constant__ job) {
  const BatchView& batch = job.batch;
  ReadAhead(job, batch.rewards, batch.endings, batch.values, batch.next_values);
  AdvantageSums own;
  if (const auto env = static_cast<int>(ThreadIndex()); env < batch.envs) {
    const ReturnRule rule = job.settings->returns;
    LambdaReturns(rule,
                  {.steps = batch.steps,
                   .envs = batch.envs,
                   .rewards = batch.rewards,
                   .endings = batch.endings,
                   .values = batch.values,
                   .next_values = batch.next_values,
                   .weights = job.weighted ? batch.weights : nullptr,
                   .targets = batch.targets,
                   .advantages = batch.advantages},
                  env);
#pragma unroll 8
    for (int step = 0; step < batch.steps; ++step) {
      const int64_t index = batch.Index(step, env);
      own.Add(batch.advantages[index], batch.targets[index], batch.values[index]);
    }
    const int64_t counted = job.ended != nullptr ? job.settings->steps : 0;
    for (int64_t index = batch.Index(job.progress->listed_from, env); index < counted;
         index += batch.envs) {
      if (batch.endings[index] != Ending::kNone)
        job.settings->episodes[atomicAdd(&job.progress->figures.listed, 1U)] = job.ended[index];
    }
  }
#pragma unroll
  for (double& sum : own.sums) sum = OverWarp(sum, Plus());
  if (Lane() == 0) job.advantage_sums[blockIdx.x] = own;
}

// Every block finishes the sums for itself, with a warp for each.
__global__ void AdvantageKernel(const Assessment __grid_constant__ job) {
  __shared__ double sums[AdvantageSums::kSize];
  const BatchView& batch = job.batch;
  if (WarpIndex() < AdvantageSums::kSize) {
    double sum = 0;
#pragma unroll 4
    for (int warp = Lane(); warp * kWarp < batch.envs; warp += kWarp)
      sum += job.advantage_sums[warp].sums[WarpIndex()];
    sum = OverWarp(sum, Plus());
    if (Lane() == 0) sums[WarpIndex()] = sum;
  }
  __syncthreads();
  AdvantageSums all;
#pragma unroll
  for (int i = 0; i < AdvantageSums::kSize; ++i) all.sums[i] = sums[i];
  if (ThreadIndex() == 0) job.progress->figures.explained_variance = all.ExplainedVariance();
  if (!job.changes_advantages()) return;
  const double mean = job.normalize_advantages ? all.Mean() : 0;
  const double factor = job.normalize_advantages ? all.Factor() : 1;
  const int64_t size = batch.Index(batch.steps, 0);
  for (int64_t index = 8 * ThreadIndex(); index < size; index += 8 * ThreadCount()) {
    Eight values = LoadEight({batch.advantages}, index, size - index);
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = static_cast<float>((values[i] - mean) * factor);
    if (job.weighted) {
      const Eight weights = LoadEight({batch.weights}, index, size - index);
#pragma unroll
      for (int i = 0; i < 8; ++i) values[i] *= weights[i];
    }
    StoreEight({batch.advantages}, index, size - index, values);
  }
}

}  // namespace

void Reassess(const Reassessment& reassessment, cudaStream_t stream) {
  gpu::Launch(ReassessKernel, {gpu::Blocks(reassessment.count, kThreads)}, reassessment, stream);
}

void Assess(const Assessment& assessment, cudaStream_t stream) {
  const gpu::LaunchShape by_environment{.across = assessment.warps(), .threads = kWarp};
  const int64_t blocks =
      gpu::Blocks(assessment.batch.Index(assessment.batch.steps, 0), 8 * kThreads);
  gpu::Launch(TallyKernel, by_environment, assessment, stream);
  gpu::Launch(SettleKernel, {}, assessment, stream);
  gpu::Launch(ReturnKernel, by_environment, assessment, stream);
  gpu::Launch(AdvantageKernel,
              {assessment.changes_advantages()
                   ? std::min<int64_t>(blocks, 2 * gpu::CurrentLimits().processors)
                   : 1},
              assessment, stream);
}

}  // namespace hogpen::fused
