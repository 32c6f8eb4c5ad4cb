#include "learner/planning/plan_loop.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "actors/actor_plan.h"
#include "actors/exchange/call_log.h"
#include "actors/exchange/caller_batch.h"
#include "algorithms/registry.h"
#include "learner/loop/learn.h"
#include "learner/planning/resolve_replay.h"
#include "models/graph/arithmetic.h"

namespace hogpen {
namespace {

// What sharing an update costs a core, as the arithmetic that it could do in that time: waiting at
// barriers, and for each weight, fetching it and its gradient from other cores' caches.
constexpr double kBarrierOperations = 4e6;
constexpr double kOperationsPerWeight = 100;

// An adaptive learning rate stays within these factors of the one that it starts at.
constexpr float kLeastRateFactor = 0.01F;
constexpr float kMostRateFactor = 10;

BatchPlan PlanBatch(const Config& config, const Program& program) {
  const LearnSettings& learn = config.learn;
  BatchPlan batch{
      .max_norm = static_cast<float>(learn.max_grad_norm.value_or(0)),
      .returns = {.gamma = static_cast<float>(learn.gamma),
                  .lambda = static_cast<float>(learn.lambda),
                  .reward_scale = static_cast<float>(learn.reward_scale),
                  .reward_clip = static_cast<float>(learn.reward_clip.value_or(INFINITY)),
                  .squash = learn.squash_values == true},
      .gamma = learn.gamma,
      .standardizes_advantages = learn.normalize.advantages,
      .kl = program.kl.value_or(KlRule()),
      .sits_out = config.sits_out,
      .opponent = learn.self_play.enabled};
  batch.sequence = learn.sequence.value_or(1);
  if (learn.schedule == ScheduleKind::kAdaptiveKl) {
    if (!program.kl) {
      config.Refuse(
          "learn.schedule",
          fmt::format("adaptive_kl needs the divergence from the policy that acted, which "
                      "{} does not measure; use another schedule, or learn.algorithm=ppo",
                      *learn.algorithm));
    }
    batch.kl.desired = static_cast<float>(learn.desired_kl);
    batch.kl.least_factor = kLeastRateFactor;
    batch.kl.most_factor = kMostRateFactor;
  }
  if (!Replays(config)) {
    batch.steps = learn.rollout;
    batch.minibatches = learn.minibatches;
    batch.epochs = learn.epochs;
    batch.keeps_outcomes = config.caller.batch || program.loss_rows || program.reward_rows;
    batch.info = config.caller.info;
    for (const std::optional<WholeRows>& rows : {program.loss_rows, program.reward_rows}) {
      if (rows) batch.info.insert(batch.info.end(), rows->info.begin(), rows->info.end());
    }
    return batch;
  }
  const ReplaySettings& replay = learn.replay;
  batch.replay = {(replay.batch + batch.sequence - 1) / batch.sequence,
                  learn.sequence ? replay.burn_in : 0,
                  replay.n_step,
                  replay.priority,
                  replay.importance,
                  GoalsOf(config, program.model.input())};
  batch.sequence += batch.replay->burn_in;
  batch.reward_sample = program.binned ? RewardSample::kBinned : RewardSample::kSingle;
  return batch;
}

bool FirstActorTrainsAlone(const Config& config, const LoopPlan& plan) {
  if (plan.update != UpdateMode::kSync || plan.placement.batch_on_gpu) return false;
  if (plan.caller) return true;  // No gradients are summed.
  const Architecture& model = plan.program.model;
  const ActorPlan actors(config);
  const int rows = plan.batch.TrainedRows(static_cast<int>(EnvironmentShare(actors).in_rank));
  const bool small = CoresForUpdate(model, rows) == 1;
  if (plan.replay) return small || actors.count == 1 || !CanShareReplayUpdates(config);
  // A server sets aside the same memory for each actor. Not all of a foreign node's work counts.
  return !plan.spans_ranks && actors.layout != LayoutKind::kServer && model.foreign() == nullptr &&
         (small || actors.count == 1);
}

// The end of the sentence about a batch on the host.
std::string DescribeTrainers(const Config& config, const LoopPlan& plan) {
  if (*config.actors.count == 1) return "";
  if (plan.gathers) return "; the first actor computes each gradient alone";
  return plan.update == UpdateMode::kSync ? "; all actors compute each gradient together"
                                          : "; each actor computes gradients of its own";
}

std::string DescribeKernels(const Config& config, const LoopPlan& plan) {
  if (config.engine == EngineKind::kTorch)
    return "LibTorch's, with autograd, as the engine is torch";
  if (!config.device->gpu) return "hogpen's vector kernels, as the engine is fused on a CPU";
  return plan.program.model.graph().Find(Operation::kConv) != nullptr
             ? "a GEMM for each convolution, and generated ones that fuse the rest, as the engine "
               "is fused"
             : "generated ones that fuse all but the widest layers, as the engine is fused";
}

}  // namespace

int CoresForUpdate(const Architecture& model, int rows) {
  const double cost =
      kBarrierOperations + (kOperationsPerWeight * static_cast<double>(model.flat_size()));
  return static_cast<int>(std::clamp<double>(rows * Arithmetic(model).training / cost, 1, rows));
}

bool CanShareReplayUpdates(const Config& config) {
  return Replays(config) && !config.device->gpu && config.actors.layout != LayoutKind::kServer;
}

ReplayShape ReplayShapeOf(const Config& config, const Distribution& policy,
                          const InputSpec& input) {
  const ReplaySettings& settings = config.learn.replay;
  const int64_t lanes = EnvironmentShare(ActorPlan(config)).in_rank;
  const int stack = *settings.stack;
  // A step takes an entry, and an episode's start a stack of them.
  const int64_t size = config.stop.steps && *config.stop.steps < settings.size / 2
                           ? std::min(settings.size, 2 * (*config.stop.steps + (lanes * stack)))
                           : settings.size;
  // The least has room for a whole return between the starts of two episodes.
  const int64_t capacity =
      std::max<int64_t>((size + lanes - 1) / lanes, (4 * stack) + settings.n_step);
  return {static_cast<int>(lanes),
          capacity,
          stack,
          input.observation_bytes() / stack,
          int64_t{4} * (policy.choices + policy.continuous),
          policy.MaskColumn().width,
          4 * input.state,
          GoalsOf(config, input).hindsight_bytes()};
}

LoopPlan PlanLoop(const Config& config, const Distribution& policy, const Architecture& model,
                  const Machine& machine, Placement placement) {
  const LearnSettings& learn = config.learn;
  Problem problem = ProblemOf(config, policy, model);
  problem.dials = std::make_shared<const Dials>(learn.courses);
  const bool replays = Replays(config);
  LoopPlan plan{.program = BuildProgram(config, problem),
                .schedule = problem.schedule,
                .placement = std::move(placement),
                .update = learn.update,
                .overlap = *learn.overlap,
                .spans_ranks = BatchSpansRanks(config),
                .taught_steps = problem.taught_steps,
                .target_every = learn.target_every,
                .dials = problem.dials};
  plan.batch = PlanBatch(config, plan.program);
  if (config.caller.socket || config.caller.calls) plan.calls = std::make_shared<const CallLog>();
  if (config.caller.batch) {
    plan.caller =
        std::make_shared<const CallerBatch>(*config.caller.batch, plan.program, plan.batch,
                                            EnvironmentShare(ActorPlan(config)).in_rank);
  }
  if (learn.self_play.enabled) plan.self_play = learn.self_play;
  if (config.agents.team) {
    const std::vector<TeamSettings>& teams = config.agents.policies;
    const auto own = std::ranges::find(teams, *config.agents.team, &TeamSettings::name);
    plan.team =
        static_cast<int>(std::ranges::count(teams.begin(), own, false, &TeamSettings::frozen));
    plan.teams = static_cast<int>(std::ranges::count(teams, false, &TeamSettings::frozen));
  }
  if (replays) {
    plan.replay = {ReplayShapeOf(config, policy, model.input()), learn.replay.size,
                   learn.replay.start, learn.replay.updates_per_step, learn.tau};
    if (learn.replay.save && config.checkpoint.keep > 0)
      plan.replay->mirror_seconds = config.checkpoint.seconds.value_or(INFINITY) / 4;
  }
  plan.gathers = FirstActorTrainsAlone(config, plan);
  if (plan.update == UpdateMode::kSync && !plan.gathers && !plan.placement.batch_on_gpu) {
    const ActorPlan actors(config);
    if (replays) {
      plan.replay->trainers = actors.count;
      // A worker would hold up one actor at a time, and all others with it.
      const int64_t workers = std::min<int64_t>(actors.count, actors.envs / actors.rank.count);
      plan.replay->awaits_steps =
          (actors.count + workers) * actors.rank.sharing_count > machine.cores;
    }
    plan.trains_in_place = !config.device->gpu && config.engine == EngineKind::kFused &&
                           config.actors.layout != LayoutKind::kServer;
  }
  // An evaluation changes what is learned from a replay only if it can end the run.
  plan.pauses = learn.in_step() && !plan.overlap && config.rank.count == 1 &&
                (!replays || config.stop.mean_return || plan.self_play);
  if (!plan.placement.batch_on_gpu) plan.placement.batch_text += DescribeTrainers(config, plan);
  plan.placement.kernels_text = DescribeKernels(config, plan);
  return plan;
}

OptimizerSettings OptimizerOf(const LearnSettings& learn) {
  constexpr double kAdamWDecay = 0.01;  // As in torch.optim.
  OptimizerSettings settings = learn.optimizer;
  settings.weight_decay =
      learn.weight_decay.value_or(settings.kind == OptimizerKind::kAdamW ? kAdamWDecay : 0);
  return settings;
}

}  // namespace hogpen
