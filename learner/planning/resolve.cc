#include "learner/planning/resolve.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "actors/actor_plan.h"
#include "algorithms/registry.h"
#include "common/config/config_names.h"
#include "common/config/env_prefixes.h"
#include "common/error.h"
#include "engines/registry.h"
#include "envs/registry.h"
#include "keys/config_writer.h"
#include "learner/layouts/layouts.h"
#include "learner/planning/plan_loop.h"
#include "learner/planning/resolve_agents.h"
#include "learner/planning/resolve_demonstrations.h"
#include "learner/planning/resolve_device.h"
#include "learner/planning/resolve_evaluated.h"
#include "learner/planning/resolve_learning.h"
#include "learner/planning/resolve_model.h"
#include "learner/planning/resolve_placement.h"
#include "learner/planning/suit_defaults.h"
#include "learner/planning/tasks.h"
#include "learner/saving/checkpoint.h"
#include "learner/teams/resolve_teams.h"

namespace hogpen {
namespace {

// More streams than this add no throughput: the bus or the GPU is full by then.
constexpr int kAutoGpuActors = 8;
// Fewer than for actors, so that batches are larger; enough to copy one while others compute.
constexpr int kAutoServerStreams = 4;
constexpr int64_t kLargestAutoBatch = 4096;
constexpr int64_t kWarmupRollouts = 50;

void ResolveActors(Config& config, const Machine& machine) {
  const bool gpu = config.device->gpu;
  ActorSettings& actors = config.actors;
  const LayoutKind on_cpu = config.agents.team ? LayoutKind::kThreads : LayoutKind::kProcesses;
  if (!actors.layout) actors.layout = gpu ? LayoutKind::kStreams : on_cpu;
  const int cores = std::max(1, machine.cores / config.rank.sharing_count);
  const bool served = actors.layout == LayoutKind::kServer;
  const bool steps_environments = served && config.task == TaskKind::kLearn;
  const UpdateMode update = config.learn.update;
  const bool in_step = config.task == TaskKind::kLearn && config.learn.in_step();
  if (!actors.groups) actors.groups = served && !in_step ? 2 : 1;
  if (!config.learn.overlap) config.learn.overlap = served && !in_step;
  // One group fills a replay, as the updates are what an actor waits for.
  if (Replays(config)) actors.groups = 1;
  if (in_step && *actors.groups > 1) {
    config.Refuse("actors.groups",
                  NameOf(update) + " takes one rollout from each actor; use actors.groups=1");
  }
  if (in_step && update != UpdateMode::kSync && *config.learn.overlap) {
    config.Refuse("learn.overlap",
                  NameOf(update) + " holds actors during updates; use learn.overlap=false");
  }
  if (!actors.count) {
    actors.count = gpu && !steps_environments ? std::min(cores, kAutoGpuActors) : cores;
    // Updates run while the environments step. ActorsFor adds actors that only share those.
    if (Replays(config)) actors.count = std::min(*actors.count, std::max(1, cores - 1));
    if (config.task == TaskKind::kLearn && config.learn.total_envs) {
      actors.count = std::clamp(*config.learn.total_envs / (*actors.groups * config.rank.count), 1,
                                *actors.count);
    }
  }
  // A default total gives way to the actors that were asked for, if each needs an environment.
  if (std::optional<int>& total = config.learn.total_envs;
      total && !config.origins.contains("learn.total_envs")) {
    const int each = CanShareReplayUpdates(config) ? 1 : *actors.count * *actors.groups;
    total = std::max(*total, each * config.rank.count);
  }
  if (!actors.streams) {
    const int most = gpu ? (served ? kAutoServerStreams : kAutoGpuActors) : (cores + 1) / 2;
    actors.streams = std::min(most, *actors.count * *actors.groups);
  }
  CheckLayout(config);
}

bool GainsFromPinning(const Config& config, const Machine& machine, const Placement& placement) {
  if (config.agents.team) return false;
  // With fewer, two runs on one machine would pick the same cores and leave others idle.
  if (*config.actors.count * config.rank.sharing_count != machine.allowed_cores) return false;
  if (config.actors.layout == LayoutKind::kProcesses) return !Replays(config);
  // The scheduler would often wake a worker on a busy core, and leave that of its actor idle.
  return config.task == TaskKind::kLearn && IsPythonEnv(config.env) && !config.simulates_on_gpu &&
         !config.steps_natively && placement.batch_on_gpu &&
         config.actors.layout != LayoutKind::kAsync;
}

void NoteCrowding(const Config& config, const Machine& machine, std::vector<std::string>& notes) {
  const ActorSettings& actors = config.actors;
  if (const int here = *actors.count * config.rank.sharing_count;
      here > machine.cores && actors.layout != LayoutKind::kAsync) {
    notes.push_back(fmt::format("{} actors share {} usable core{}", here, machine.cores,
                                machine.cores == 1 ? "" : "s"));
  }
}

void CheckTransfers(const Config& config) {
  const InferSettings& infer = config.infer;
  if (infer.prefetch > 0) {
    if (!config.device->gpu) {
      config.Refuse("infer.prefetch", "infer.prefetch needs a GPU; use infer.prefetch=0");
    }
    if (infer.resident || infer.newest_frame || config.actors.layout == LayoutKind::kServer) {
      config.Refuse("infer.prefetch",
                    "infer.prefetch is for whole frames that an actor copies itself, so not with "
                    "infer.resident, infer.newest_frame or layout server; use infer.prefetch=0");
    }
  }
  if (!infer.newest_frame) return;
  if (infer.input.size() != 3) {
    config.Refuse("infer.newest_frame", "infer.newest_frame needs infer.input to be an image");
  }
  if (infer.resident || (config.device->gpu && config.gpu.pinning != Pinning::kPersistent)) {
    config.Refuse("infer.newest_frame",
                  "infer.newest_frame sends frames from pinned memory; use infer.resident=false "
                  "and gpu.pinning=persistent");
  }
}

void ResolveTask(Config& config, const Machine& machine) {
  if (config.rank.count > 1 && config.task != TaskKind::kLearn) {
    config.Refuse("task", "only task learn runs on several ranks; unset WORLD_SIZE");
  }
  const StopSettings& stop = config.stop;
  if (stop.mean_return && config.task != TaskKind::kLearn) {
    config.Refuse("stop.mean_return",
                  "only task learn has returns; use stop.steps or stop.seconds instead");
  }
  if (stop.mean_return && !config.eval.every) {
    config.Refuse("eval.every", "stop.mean_return needs periodic evaluation; set eval.every");
  }
  DefaultStop(config);
  if (!stop.steps && !stop.seconds && !stop.mean_return)
    config.Refuse("stop.steps", "nothing would end this run; set stop.seconds or stop.steps");
  if (!config.infer.pool_mb) {
    config.infer.pool_mb = static_cast<int>(std::max<int64_t>(128, 2 * machine.cache_bytes >> 20));
  }
}

void CheckActors(const Config& config) {
  if (*config.actors.count * config.rank.count > kMaxActors) {
    config.Refuse("actors.count",
                  fmt::format("all ranks together may have {} actors at most", kMaxActors));
  }
  if (config.task == TaskKind::kInfer) CheckTransfers(config);
  if (config.task == TaskKind::kLearn) CheckBatches(config);
  if ((config.learn.code || config.caller.batch) && config.actors.layout == LayoutKind::kServer)
    config.Refuse("actors.layout",
                  "the layout server runs only hogpen's own algorithms; use another");
}

// Many actors' first gradients all come from the same weights, and push them the same way. At full
// size those steps can leave a whole layer of ReLUs dead, unless a layer norm recentres it.
int64_t AutoWarmupSteps(const Config& config, const Architecture& architecture) {
  const bool normalised = architecture.graph().Find(Operation::kLayerNorm) != nullptr ||
                          architecture.graph().Find(Operation::kGroupNorm) != nullptr;
  const int actors = *config.actors.count;
  const LearnSettings& learn = config.learn;
  // PPO's clipping holds those steps back, and under sync they are one.
  if (normalised || actors <= 2 || AlgorithmOf(learn).proximal || learn.update == UpdateMode::kSync)
    return 0;
  return kWarmupRollouts * actors * config.rank.count * EnvironmentShare(ActorPlan(config)).most *
         learn.rollout;
}

void FitReplay(Config& config, const ReplayShape& shape, const Machine& machine,
               std::vector<std::string>& notes) {
  const int64_t room = machine.memory_bytes / 2 / config.rank.local_count;
  if (config.origins.contains("learn.replay.size") || shape.bytes() <= static_cast<double>(room))
    return;
  config.learn.replay.size = std::max<int64_t>(1, room / shape.entry_bytes());
  notes.push_back(fmt::format("learn.replay.size is {} here, which takes half of the memory",
                              config.learn.replay.size));
}

ServerPlan PlanServer(Plan& plan) {
  Config& config = plan.config;
  const ActorPlan& actors = plan.actors;
  if (!config.server.max_batch) {
    const int64_t requests = (((actors.count * actors.groups) - 1) / actors.streams) + 1;
    config.server.max_batch =
        static_cast<int>(std::min(requests * plan.Demand().predicted_rows, kLargestAutoBatch));
  }
  // A row's last bits may depend on which rows share its batch, and so on timing.
  const bool repeatable =
      plan.loop &&
      (plan.loop->update == UpdateMode::kLockstep ||
       (plan.loop->update == UpdateMode::kSync && (!actors.on_gpu || plan.loop->replay)));
  return {repeatable ? 1 : *config.server.max_batch, config.server.deadline_us * 1e-6};
}

// The model is older than the suited defaults, which may change how it is trained.
void TrainAsPlanned(Architecture& model, const Architecture& planned) {
  if (planned.flat_size() != model.flat_size())
    throw std::logic_error("an algorithm has built two different models");
  model.set_training(planned.training());
}

void CheckMemory(const Plan& plan) {
  const auto [shared, each] = EstimateMemory(plan);
  const int actors = *plan.config.actors.count * plan.config.rank.local_count;
  const auto limit = static_cast<double>(plan.machine.memory_bytes);
  if (shared + (each * actors) <= limit) return;
  constexpr double kGiB = 1 << 30;
  plan.config.Refuse(
      "",
      fmt::format(
          "this run needs over {:.1f} GiB of memory ({:.1f} shared or to save it, and {:.2f} for "
          "each of {} actors), but the limit here is {:.1f}; use {}a smaller model, "
          "smaller batches or fewer actors",
          (shared + (each * actors)) / kGiB, shared / kGiB, each / kGiB, actors, limit / kGiB,
          Replays(plan.config) ? "a smaller learn.replay.size, " : ""));
}

}  // namespace

Plan Resolve(Config config, const Machine& machine, std::optional<EnvironmentKind> environment) {
  if (config.agents.has_teams()) return ResolveTeams(std::move(config), machine);
  std::vector<std::string> notes;
  ForgetTheGpu(config, machine, notes);
  RememberGiven(config);
  const GivenPlacement asked{!config.device,
                             !config.precision || !config.origins.contains("precision"),
                             config.actors.count, config.learn.env_device.has_value()};
  ResolveDevice(config, machine, notes);
  if (config.task == TaskKind::kLearn) {
    if (!environment) environment = FindEnvironment(config);
    notes.insert(notes.end(), environment->notes.begin(), environment->notes.end());
    ResolveAlgorithm(config, *environment, notes);
  }
  ResolveTask(config, machine);
  std::shared_ptr<const Task> task = MakeTask(config, environment);
  auto [architecture, origin] = ResolveModel(config, *task, notes);
  if (asked.any_device && config.device->gpu)
    WeighTheGpu(config, environment, architecture, machine, notes);
  ChooseEngineForOldGpu(config, machine, notes);
  if (config.task == TaskKind::kLearn) {
    SuitDefaults(config, *environment, architecture, machine, notes);
    ResolveSchedule(config, notes);
  }
  const ActorSettings given = config.actors;
  ResolveActors(config, machine);
  CheckActors(config);
  ResolveEngine(config, architecture, machine, notes);
  const Distribution* const policy =
      config.task == TaskKind::kLearn ? &task->Interface()->actions.distribution() : nullptr;
  Placement placement;
  if (policy != nullptr) {
    const auto replay = [&] { return ReplayShapeOf(config, *policy, architecture.input()); };
    if (Replays(config)) FitReplay(config, replay(), machine, notes);
    // Only now is the engine known, which decides where the batch is, and so who fills it.
    placement = ResolvePlacement(config, *environment, architecture, machine,
                                 Replays(config) ? replay().bytes() : 0, asked, notes);
    if (const auto count =
            ActorsFor(placement, config, *environment, architecture, machine, asked)) {
      config.actors = given;
      config.actors.count = count;
      ResolveActors(config, machine);
    }
  }
  if (policy != nullptr) ResolveDemonstrations(config, *environment, notes);
  if (!given.pin) config.actors.pin = GainsFromPinning(config, machine, placement);
  NoteCrowding(config, machine, notes);
  ResolveSequence(config, architecture.input().state > 0, notes);
  if (!config.learn.warmup_steps) config.learn.warmup_steps = AutoWarmupSteps(config, architecture);

  Plan plan{config,
            ActorPlan(config),
            {},
            nullptr,
            machine,
            std::move(environment),
            std::move(task),
            std::move(architecture),
            std::move(notes),
            std::move(origin)};
  if (policy != nullptr) {
    plan.loop = std::make_shared<const LoopPlan>(
        PlanLoop(config, *policy, plan.architecture, machine, std::move(placement)));
    if (Replays(config)) TrainAsPlanned(plan.architecture, plan.loop->program.model);
  }
  if (plan.loop && plan.config.learn.bins > 1 && !plan.loop->program.binned)
    plan.notes.emplace_back("learn.bins is ignored, as the model has its own head");
  if (plan.loop && plan.loop->gathers && EnvironmentShare(plan.actors).least == 0) {
    plan.notes.emplace_back(
        "some actors are idle, as they have no environment and the updates are too small to "
        "share; raise learn.total_envs, or lower actors.count");
  }
  if (plan.environment)
    plan.evaluated = ResolveEvaluated(plan.config, *plan.environment, plan.notes);
  plan.server = PlanServer(plan);
  CheckMemory(plan);
  return plan;
}

void DefaultStop(Config& config) {
  StopSettings& stop = config.stop;
  if (!stop.steps && !stop.seconds && !stop.mean_return && !config.origins.contains("stop.steps"))
    stop.steps = config.task == TaskKind::kBackprop ? 10'000 : 1'000'000;
}

MemoryNeed EstimateMemory(const Plan& plan) {
  ActorDemand demand = plan.Demand();
  const double weights = 4.0 * static_cast<double>(plan.architecture.flat_size());
  auto each = static_cast<double>(demand.input_bytes);
  const bool trains = demand.trained_rows > 0;
  double replay = 0;
  if (plan.loop && plan.loop->replay) {
    const ReplayShape& shape = plan.loop->replay->shape;
    // Each entry has a priority too.
    replay = shape.bytes() + (8.0 * shape.lanes * static_cast<double>(shape.capacity)) +
             (4.0 * plan.loop->replay->trainers *
              static_cast<double>(std::exchange(demand.trained_rows, 0) *
                                  plan.architecture.training().ActivationCount()));
  }
  if (!plan.config.device->gpu) {
    each += 2.0 * static_cast<double>(demand.predicted_rows + (2 * demand.trained_rows)) *
            static_cast<double>(plan.architecture.ActivationCount());
    if (demand.trained_rows > 0) each += weights;
  }
  const bool learns = plan.config.task == TaskKind::kLearn;
  // Its gradient on the way to the others.
  if (learns && (replay == 0 || plan.loop->replay->trainers > 1) &&
      plan.config.learn.update != UpdateMode::kHogwild)
    each += weights;
  each *= *plan.config.actors.groups;
  // Saving copies the final weights, the best ones and all of a checkpoint, at the same time.
  int copies = learns ? 2 : 1;
  if (learns && plan.config.checkpoint.keep > 0) copies += SavedBufferCount(plan.config.learn);
  // The pool, and the model that plays one of it in an evaluation.
  if (learns && plan.config.learn.self_play.enabled) copies += plan.config.learn.self_play.pool + 1;
  const double shared = (weights * (copies + (trains ? SharedModel::kBuffers : 1))) +
                        (replay * plan.config.rank.local_count);
  return {shared, each};
}

Machine UsableMachine(bool wants_gpu) {
  Machine machine = DescribeMachine(wants_gpu);
  if (!machine.gpus.empty() && !BuiltWithCuda()) {
    machine.gpus.clear();
    machine.why_no_gpu = "this hogpen was built without CUDA";
  }
  if (!machine.gpus.empty()) machine.why_no_compiler = WhyNoGpuCompiler();
  return machine;
}

Plan Resolve(const Config& config) {
  return Resolve(config,
                 UsableMachine(!config.device || config.device->gpu || config.agents.has_teams()));
}

}  // namespace hogpen
