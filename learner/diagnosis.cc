#include "learner/diagnosis.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "algorithms/registry.h"
#include "common/machine/fma_peak.h"
#include "gpu/bus_rate.h"
#include "models/graph/arithmetic.h"

namespace hogpen {
namespace {

constexpr double kPeakSeconds = 0.03;
// Beyond this share, making anything else faster gains little.
constexpr double kFull = 0.7;

int ComputingThreads(const Plan& plan) {
  const ActorSettings& actors = plan.config.actors;
  int threads = actors.layout == LayoutKind::kAsync ? 1 : *actors.count;
  if (actors.layout == LayoutKind::kServer) {
    threads = *actors.streams * (plan.Demand().trained_rows > 0 ? 2 : 1);
  }
  return std::min(threads, plan.machine.cores);
}

// A run that did more shows that others held the machine back while its limit was measured.
std::optional<Limit> IfPossible(const Limit& limit) {
  if (limit.achieved > limit.peak) return std::nullopt;
  return limit;
}

double Share(const ActivitySeconds& spent, std::initializer_list<Activity> activities) {
  double part = 0;
  for (const Activity activity : activities) part += spent[static_cast<int>(activity)];
  return part > 0 ? part / std::accumulate(spent.begin(), spent.end(), 0.0) : 0;
}

// An actor cannot tell the server's work from its queue, but the busiest of its threads can.
double ServerShare(const TimeSpent& time) {
  double busiest = 0;
  for (const auto& [track, spent] : time.learner) {
    if (track != "evaluation") busiest = std::max(busiest, ModelShare(spent));
  }
  return busiest;
}

bool CoreIsFree(const Plan& plan) {
  const Config& config = plan.config;
  const int actors = *config.actors.count * config.rank.sharing_count;
  // Each actor needs an environment.
  const bool all_dealt = config.task == TaskKind::kLearn && config.learn.total_envs &&
                         *config.learn.total_envs < (actors + 1) * *config.actors.groups;
  return actors < plan.machine.cores && !all_dealt && config.actors.layout != LayoutKind::kAsync;
}

// What the fused engine would refuse is ruled out in learner/planning/resolve_model.cc.
bool FusedCouldRun(const Plan& plan) {
  const GpuSettings& gpu = plan.config.gpu;
  return plan.architecture.foreign() == nullptr &&
         (!plan.config.device->gpu ||
          (gpu.pinning == Pinning::kPersistent &&
           (gpu.wait == GpuWait::kEvent || gpu.wait == GpuWait::kSleep)));
}

const char* ModelAdvice(const Plan& plan, const std::optional<Limit>& limit) {
  const Config& config = plan.config;
  if (config.engine == EngineKind::kTorch && FusedCouldRun(plan)) {
    return !config.device->gpu && config.precision == Precision::kBfloat16
               ? "Try precision=float32 with engine=fused."
               : "Try engine=fused.";
  }
  if (Replays(config)) {
    return config.device->gpu ? "Actors wait for updates: try fewer learn.replay.updates_per_step, "
                                "with a larger batch."
                              : "Actors wait for updates: try fewer learn.replay.updates_per_step, "
                                "a smaller batch or model, or a GPU.";
  }
  if (plan.loop && plan.loop->placement.batch_on_gpu) {
    return config.learn.precision == Precision::kFloat32
               ? "Try learn.precision=bfloat16, more environments or fewer learn.minibatches."
               : "Try more environments, fewer learn.minibatches or a smaller model.";
  }
  if (config.device->gpu) {
    return CoreIsFree(plan) ? "Try larger batches, or more actors on streams or a server."
                            : "Try larger batches or a smaller model.";
  }
  if (config.actors.layout == LayoutKind::kServer || config.actors.layout == LayoutKind::kAsync) {
    return "On a CPU, actors.layout=processes lets every actor compute.";
  }
  if (CoreIsFree(plan)) return "Try more actors, as there are free cores.";
  if (limit && limit->share() >= kFull)
    return "Only more cores, a GPU or a smaller model can help.";
  return "Try larger batches, more cores or a smaller model.";
}

const char* EnvironmentAdvice(const Plan& plan) {
  if (plan.config.simulates_on_gpu)
    return "A simulator on a GPU gains from a larger learn.total_envs.";
  if (CoreIsFree(plan))
    return "Try more actors, as there are free cores; a faster model would gain little.";
  if (plan.config.actors.layout == LayoutKind::kAsync) {
    return "Try actors.layout=processes; a faster model would gain little.";
  }
  if (*plan.config.actors.count * plan.config.rank.sharing_count < plan.machine.cores) {
    return "Raise learn.total_envs, so that the free cores can have some.";
  }
  return "No core is free, so it takes more cores or a faster environment.";
}

const char* WaitingAdvice(const Plan& plan) {
  const Config& config = plan.config;
  const bool learns = config.task == TaskKind::kLearn;
  if (Replays(config))
    return "Actors wait for each other or for an evaluation: try more learn.total_envs, or a "
           "larger eval.every.";
  if (learns && plan.loop->placement.environments == Placement::kPlayedOnGpu)
    return "The GPU waits for evaluations: try a larger eval.every.";
  if (*config.actors.count * config.rank.sharing_count > plan.machine.cores &&
      config.actors.layout != LayoutKind::kAsync) {
    return "Actors wait for a core: try fewer of them.";
  }
  if (learns && config.learn.update == UpdateMode::kSync) {
    return "Actors wait for each other or for an evaluation: try fewer learn.minibatches, more "
           "environments or a larger eval.every.";
  }
  if (config.actors.layout == LayoutKind::kServer) {
    return CoreIsFree(plan)
               ? "The server is often idle: try more actors or a shorter server.deadline_us."
               : "The server is often idle: try a shorter server.deadline_us.";
  }
  if (learns && config.learn.update != UpdateMode::kHogwild) {
    return "Actors wait for the learner or each other: try learn.update=hogwild.";
  }
  return "Actors wait for their turn: try actors.layout=processes with actors.groups=1.";
}

const char* BusAdvice(const Config& config) {
  if (config.task == TaskKind::kInfer && config.infer.frames == InputType::kFloat32) {
    return "The bus is full: try infer.frames=uint8.";
  }
  if (config.task == TaskKind::kInfer && !config.infer.newest_frame) {
    return "The bus is full: if the channels are a stack of frames, try infer.newest_frame=true.";
  }
  return "The bus is full: only smaller observations can help.";
}

}  // namespace

double ModelShare(const ActivitySeconds& spent) {
  return Share(spent, {Activity::kInference, Activity::kBackward, Activity::kUpdate});
}

std::optional<Limit> MeasureLimit(const Plan& plan, const Sample& from, const Sample& to) {
  const Config& config = plan.config;
  const double seconds = to.seconds - from.seconds;
  // Every task has the model choose one action for each step.
  const double predicted = static_cast<double>(to.totals.steps - from.totals.steps) / seconds;
  const double trained = static_cast<double>((to.totals.gradients - from.totals.gradients) *
                                             plan.Demand().trained_rows) /
                         seconds;
  if (!config.device->gpu) {
    const Arithmetic row(plan.architecture);
    return IfPossible({.achieved = (predicted * row.predicting) + (trained * row.training),
                       .peak = MeasureFmaPeak(ComputingThreads(plan), kPeakSeconds).flops});
  }
  const bool infer = config.task == TaskKind::kInfer;
  if (infer ? config.infer.resident : config.learn.env_device == EnvironmentDevice::kCuda)
    return std::nullopt;
  const std::optional<double> peak = gpu::MeasureBusRate(config.device->index);
  if (!peak) return std::nullopt;
  const InputBufferSpec buffer{.stacks = infer && config.infer.newest_frame ? 1 : 0};
  // A rollout is trained on where acting left it, and so is a replay on the GPU.
  const bool sends_steps = Replays(config) && !plan.loop->placement.batch_on_gpu;
  const double rows = predicted + (plan.loop ? (sends_steps ? 2 * trained : 0) : trained);
  return IfPossible(
      {.bus = true,
       .achieved = rows * static_cast<double>(buffer.RowBytes(plan.architecture.input())),
       .peak = *peak});
}

std::optional<Bottleneck> FindBottleneck(const Plan& plan, const TimeSpent& time,
                                         const std::optional<Limit>& limit) {
  const Config& config = plan.config;
  if (limit && limit->bus && limit->share() >= kFull) {
    return Bottleneck{"copies", limit->share(), BusAdvice(config)};
  }
  const ActivitySeconds& spent = time.actors;
  if (spent == ActivitySeconds{}) return std::nullopt;

  // Groups that share a thread seem to wait for the model while one of them steps its environments,
  // so work that holds the thread counts for them all.
  const ActorSettings& actors = config.actors;
  const int sharing = *actors.groups * (actors.layout == LayoutKind::kAsync ? *actors.count : 1);
  const double environment = std::min(1.0, sharing * Share(spent, {Activity::kEnvironment}));
  const double copies = std::min(1 - environment, sharing * Share(spent, {Activity::kCopies}));
  const double rest = 1 - environment - copies;
  // Taking turns at a CPU's engine shows as waiting, so that counts only beyond the others' turns.
  // If the first actor takes a replay's updates alone, the others wait for the model too.
  const bool served = actors.layout == LayoutKind::kServer;
  const int waiting = Replays(config) ? *actors.count / plan.loop->replay->trainers : sharing;
  const double busy = std::min(rest, served ? ServerShare(time) : waiting * ModelShare(spent));
  return std::ranges::max(
      std::array{Bottleneck{"model", busy, ModelAdvice(plan, limit)},
                 Bottleneck{"environment", environment, EnvironmentAdvice(plan)},
                 Bottleneck{"copies", copies, "Try smaller observations or longer rollouts."},
                 Bottleneck{"waiting", rest - busy, WaitingAdvice(plan)}},
      {}, &Bottleneck::share);
}

}  // namespace hogpen
