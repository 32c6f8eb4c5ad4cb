#include "learner/saving/saved_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/config/config_names.h"
#include "common/error.h"
#include "engines/registry.h"
#include "envs/observation_picture.h"
#include "keys/choices.h"
#include "keys/config_reader.h"
#include "learner/evaluation/player.h"
#include "learner/planning/resolve_evaluated.h"
#include "learner/saving/checkpointer.h"
#include "learner/saving/run_files.h"
#include "learner/self_play/matches.h"
#include "learner/teams/resolve_teams.h"
#include "learner/teams/team_games.h"
#include "models/files/safetensors.h"
#include "models/files/saved_model.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

// What only training uses must neither be refused here nor count as memory that is needed. One
// actor keeps the environments, whose number bounds the evaluation's as it did in the run.
void ForgetTraining(Config& config) {
  LearnSettings& learn = config.learn;
  const int groups = config.actors.count.value_or(1) * config.actors.groups.value_or(1);
  if (!config.Overridden("learn.envs")) {
    const int total = learn.total_envs.value_or(learn.envs * groups);
    learn.envs = total > groups ? total : 1;
  }
  learn.envs = std::min(learn.envs, kMostEvaluationEnvs);
  learn.total_envs.reset();
  config.origins.emplace("learn.envs", config.source);
  config.weights.reset();
  config.actors = {.layout = LayoutKind::kThreads, .count = 1};
  config.gpu = {};
  config.stop = {.steps = 1};
  config.learn.decay_steps.reset();
  config.learn.schedule.reset();
  config.learn.hyperparameters.erase("learn.clip_decays");
  config.checkpoint.keep = 0;
  config.learn.rollout = config.learn.minibatches = 1;
  if (config.learn.sequence) config.learn.sequence = 1;
  config.learn.replay.size = config.learn.replay.batch = 1;
  config.learn.overlap = false;
}

fs::path FindWeights(const SavedRunSpec& spec, std::vector<std::string>& notes) {
  if (spec.weights) return *spec.weights;
  fs::path wanted = spec.folder / (spec.best ? "best.safetensors" : "model.safetensors");
  if (Exists(wanted)) return wanted;
  if (spec.best) {
    throw UsageError(
        fmt::format("there is no {}; leave out --best to score the last weights", wanted.string()));
  }
  const std::vector<fs::path> checkpoints = ListCheckpoints(spec.folder);
  if (checkpoints.empty()) {
    throw UsageError(
        fmt::format("{} has no model.safetensors and no checkpoint; name other weights "
                    "with --weights",
                    spec.folder.string()));
  }
  notes.emplace_back(
      "the run has no model.safetensors, so these are its newest checkpoint's scores");
  return checkpoints.front();
}

ConfigFile ReadStored(const SavedRunSpec& spec) {
  const fs::path file = spec.folder / kConfigFile;
  if (Exists(file)) return ReadConfigFile(file, spec.overrides);
  // A search, a population or train_many has runs in it.
  std::string within;
  std::error_code unreadable;
  for (const fs::path& each : fs::directory_iterator(spec.folder, unreadable)) {
    if (Exists(each / kConfigFile) && (within.empty() || each.string() < within)) within = each;
  }
  throw UsageError(
      fmt::format("there is no {}; give the folder {}", file.string(),
                  within.empty() ? "that `hogpen run` wrote" : "of one run, such as " + within));
}

Plan ResolveForPlay(const SavedRunSpec& spec) {
  const ConfigFile stored = ReadStored(spec);
  Config config = stored.config;
  if (config.task != TaskKind::kLearn) {
    config.Refuse("task", fmt::format("task {} has no policy to score; only task learn has",
                                      NameOf(config.task)));
  }
  KeepChoices(stored, Keep::kAll, config);
  AdoptKept(config);
  ForgetTraining(config);
  std::vector<std::string> notes;
  const auto overrides = [&](const char* key) { return config.Overridden(key); };
  if (!config.eval.envs.empty() &&
      std::ranges::none_of(std::array{"env", "gym.kwargs", "header.options", "plugin.options"},
                           overrides)) {
    notes.push_back("this plays " + config.eval.envs[0].name + ", as the run's evaluations did");
    UseEnvironment(EvalEnvironment(config.eval.envs[0]), config);
  }
  config.eval.envs.clear();
  config.trained = {FindWeights(spec, notes)};
  if (config.Overridden("eval.episodes") && !config.Overridden("eval.final_episodes")) {
    config.eval.final_episodes = config.eval.episodes;
  }

  const bool wants_gpu = !config.device || config.device->gpu;
  const Machine machine = UsableMachine(wants_gpu);
  if (config.device && wants_gpu && !config.Overridden("device") &&
      std::cmp_greater_equal(config.device->index, machine.gpus.size())) {
    const DeviceSetting used =
        std::exchange(*config.device, DeviceSetting{.gpu = !machine.gpus.empty()});
    notes.push_back(fmt::format(
        "the run used {}, but {}; this plays on {}, where rounding may change the scores",
        NameOf(used), machine.gpus.empty() ? machine.why_no_gpu : "there is no such GPU here",
        NameOf(*config.device)));
  }
  const bool on_cpu = machine.gpus.empty() || (config.device && !config.device->gpu);
  if (on_cpu && !config.Overridden("precision")) config.precision = Precision::kFloat32;
  // Nothing is trained.
  config.learn.precision = Precision::kFloat32;
  config.learn.env_device = EnvironmentDevice::kCpu;
  config.learn.overlap = false;
  Plan plan = Resolve(std::move(config), machine);
  plan.notes.insert(plan.notes.begin(), notes.begin(), notes.end());
  return plan;
}

}  // namespace

SavedPolicy::SavedPolicy(Plan plan, const SavedRunSpec& spec)
    : plan_(std::move(plan)),
      weights_(plan_.config.trained.front()),
      sample_(spec.sample),
      model_(plan_.architecture, plan_.config.seed,
             {.observations = *plan_.config.learn.normalize.observations}) {
  if (sample_ && !plan_.loop->program.policy.stochastic) {
    throw UsageError(*plan_.config.learn.algorithm +
                     (plan_.loop->program.policy.squashed ? " learns one action for each state"
                                                          : " learns action values") +
                     ", and no distribution to sample; leave out --sample");
  }
  const TensorFile file = ReadSafetensors(weights_);
  try {
    LoadForPlay(file, model_);
    if (*plan_.config.learn.normalize.observations && !NormalizesObservations(file)) {
      throw UsageError(
          "it was not trained on standardised observations; use "
          "learn.normalize.observations=false");
    }
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("{} does not fit the run's model: {}", weights_.string(), error.what()));
  }
  const Config& config = plan_.config;
  if (config.learn.self_play.enabled && !config.agents.team)
    pool_.emplace(model_, config.learn.self_play.pool, spec.folder, plan_.notes);
  engine_ = LoadEngine(*config.engine, config.device->gpu)(
      {.model = &model_, .gpu = config.device->index, .precision = *config.precision});
}

Games SavedPolicy::Play(const std::function<void(const GamesProgress&)>& on_progress) {
  // The evaluator's batch: one of another size may round differently.
  const VectorSpec batch = EvaluationVector(plan_.config, plan_.evaluated[0].kind);
  Player player(plan_.evaluated[0].kind, *plan_.task->Interface(), *engine_, batch,
                plan_.config.eval.max_steps, EvaluationWorkers(plan_.config));
  if (sample_) player.Sample();
  const auto report = [&] {
    on_progress(player.progress());
    return false;
  };
  const int games = plan_.config.eval.final_episodes;
  if (!pool_) return *player.Play(games, batch.key, report);
  return *Matches(plan_.config, plan_.architecture, *pool_, player).Play(games, batch.key, report);
}

double SavedPolicy::PlayOne(const std::function<void(VectorEnvironment&)>& watch) {
  const StreamKey key = EvaluationVector(plan_.config, plan_.evaluated[0].kind).key;
  Player player(WithObservationPictures(plan_.evaluated[0].kind), *plan_.task->Interface(),
                *engine_, {.pictures = true, .key = key}, plan_.config.eval.max_steps);
  if (sample_) player.Sample();
  if (pool_) player.Face(nullptr);
  return player.Play(1, key, [] { return false; }, watch)->scores.front();
}

std::deque<SavedPolicy> OpenRun(const SavedRunSpec& spec) {
  std::deque<SavedPolicy> policies;
  const Config config = ReadStored(spec).config;
  if (config.agents.policies.empty()) {
    policies.emplace_back(ResolveForPlay(spec), spec);
    return policies;
  }
  const std::optional<std::string> only =
      config.agents.team ? std::optional(TeamOf(config).name) : std::nullopt;
  if (spec.weights && !only)
    throw UsageError("--weights are those of one team; name it with agents.team=NAME");
  const fs::path run = Exists(spec.folder / kTeamFolder) ? spec.folder : spec.folder / ".." / "..";
  std::vector<SavedRunSpec> specs;
  std::vector<Plan> plans;
  const auto games = std::make_shared<TeamGames>();
  for (const TeamSettings& team : config.agents.policies) {
    SavedRunSpec& own = specs.emplace_back(spec);
    own.folder = FolderOfTeam(run, team.name).lexically_normal();
    own.overrides.push_back("agents.team=" + team.name);
    own.best = spec.best && !team.frozen;
    if (only != team.name) own.weights.reset();
    plans.push_back(ResolveForPlay(own));
    plans.back().config.agents.policies = config.agents.policies;
  }
  games->Seat(plans);
  for (int i = 0; i < std::ssize(plans); ++i) {
    games->SetWeights(i,
                      [file = ReadSafetensors(plans[i].config.trained.front())] { return file; });
    if (!only || only == plans[i].config.agents.team) policies.emplace_back(plans[i], specs[i]);
  }
  return policies;
}

}  // namespace hogpen
