#include "sweep/search/search_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "algorithms/registry.h"
#include "common/config/config_names.h"
#include "common/config/pickled_env.h"
#include "common/error.h"
#include "common/files/cache.h"
#include "keys/algorithm_defaults.h"
#include "keys/choices.h"
#include "keys/config_writer.h"
#include "keys/key_lookup.h"
#include "learner/planning/resolve.h"
#include "sweep/gpu_host.h"
#include "sweep/side_by_side.h"

namespace hogpen {
namespace {

// Trials that share a GPU go in rounds, and Optuna learns only from earlier rounds.
constexpr int kRounds = 6;
constexpr int kLeastInRound = 8;

void Set(Config& config, const std::string& key, const std::string& value) {
  ApplySetting({key, value, "search"}, config);
}

int64_t StepsOfBatch(const Config& resolved) {
  const LearnSettings& learn = resolved.learn;
  return Replays(resolved) ? 1 : int64_t{learn.total_envs.value_or(learn.envs)} * learn.rollout;
}

// So that it means the same in any folder.
void MakePathsAbsolute(Config& config) {
  if (config.model && !config.model->file.empty())
    config.model->file = config.Locate(config.model->file);
  if (config.weights) config.weights = config.Locate(*config.weights);
}

// Three digits are more than a search can tell apart.
std::string Rounded(const SearchAxis& axis, double value) {
  if (axis.whole) return fmt::to_string(std::llround(value));
  const double span = axis.log ? std::min(value, axis.high - axis.low) : axis.high - axis.low;
  const int decimals = std::max(0, 2 - static_cast<int>(std::floor(std::log10(span))));
  return fmt::to_string(
      std::clamp(std::stod(fmt::format("{:.{}f}", value, decimals)), axis.low, axis.high));
}

}  // namespace

SearchPlan::SearchPlan(const ConfigFile& file, const std::optional<ConfigFile>& first_trial)
    : given_(file.config), search_(file.search) {
  if (search_.axes.empty()) {
    given_.Refuse("",
                  "there is nothing to search; add a section such as search: {learn.learning_rate: "
                  "{log: [1e-4, 1e-2]}}");
  }
  if (given_.task != TaskKind::kLearn)
    given_.Refuse("task", "only task learn has a return to search for; use hogpen tune for speed");
  if (first_trial && first_trial->config.format != Config().format &&
      !Searches("learn.algorithm")) {
    KeepChoices(*first_trial, Keep::kLearning, given_);
    // The trial's own value is no choice of the search's.
    for (const SearchAxis& axis : search_.axes) {
      if (given_.kept.erase(axis.key) > 0)
        FindKey(axis.key)->read(
            given_, YamlValue::ParseArgument(ValueOf(file.config, axis.key), axis.place, axis.key));
    }
    AdoptKept(given_);
  }
  const StopSettings& stop = given_.stop;
  const bool by_time = search_.goal == SearchGoal::kSecondsToTarget;
  if (by_time && (!stop.mean_return || (!stop.steps && !stop.seconds))) {
    throw UsageError(search_.place +
                     ": the goal seconds_to_target needs stop.mean_return, and stop.steps or "
                     "stop.seconds for the trials that never reach it");
  }
  if (!by_time && stop.mean_return)
    notes_.emplace_back("trials go on past stop.mean_return, as the goal is the highest return");
  // An override of learn.envs wins over a total, which in one file it would not.
  if ((given_.Overridden("learn.envs") || Searches("learn.envs")) &&
      !given_.Overridden("learn.total_envs")) {
    given_.learn.total_envs.reset();
    given_.origins.erase("learn.total_envs");
    if (Searches("learn.envs")) given_.origins.emplace("learn.envs", search_.place);
  }

  Plan plan = Resolve(ForRun(given_));
  if (!Searches("learn.algorithm") && !Searches("learn.update"))
    HoldSuitedDefaults(plan.config, first_trial);
  for (const SearchAxis& axis : search_.axes) {
    if (!axis.key.starts_with("learn.") || FindKey(axis.key)->applies(plan.config) ||
        Searches("learn.algorithm") || Searches("model"))
      continue;
    throw UsageError(
        fmt::format("{}: {} has no effect on this run of {}, so there is nothing to find; remove "
                    "it from search",
                    axis.place, axis.key, *plan.config.learn.algorithm));
  }
  given_.env = plan.config.env;
  if (plan.config.gym.path) Set(given_, "gym.path", ValueOf(plan.config, "gym.path"));

  timed_ = IsTimed(plan.config);
  const bool about_speed = std::ranges::any_of(search_.axes, IsAboutSpeed, &SearchAxis::key);
  if (Config moved = ForRun(With({})); !timed_ && !about_speed && search_.parallel != 1 &&
                                       !Searches("learn.algorithm") && !Searches("learn.update")) {
    const std::set<std::string> before = moved.kept;
    const int runs = search_.population.value_or(search_.trials);
    if (GpuHost::TakeOver(moved, plan, runs)) {
      for (const std::string& key : moved.kept) {
        if (!before.contains(key)) on_gpu_.push_back({key, ValueOf(moved, key), given_.source});
      }
      plan = Resolve(moved);
    }
  }
  // A timed run gains only a quick start from that, which is little beside costly steps.
  shares_gpu_ = !about_speed && search_.parallel != 1 && GpuHost::Takes(plan) &&
                (!timed_ || (plan.EvaluatesOnGpu() && !search_.parallel));
  machine_ = plan.machine;
  const int runs =
      search_.parallel.value_or(shares_gpu_ ? std::max(kLeastInRound, search_.trials / kRounds)
                                            : (timed_ || about_speed ? 1 : plan.machine.cores));
  if (!Searches("actors.") && !Searches("learn.update") && !Searches("learn.algorithm")) {
    // A config.yaml of format 1 has the number that auto chose for it alone.
    Config open = given_;
    if (!given_.Overridden("actors.count")) open.actors.count.reset();
    actors_ = ActorsWhenSharing(open, plan, runs, shares_gpu_);
  }
  if (actors_) plan = Resolve(ForRun(With({})));
  resolved_ = plan.config;
  parallel_ = search_.parallel.value_or(
      std::min(runs, shares_gpu_ ? GpuHost::RunsThatFit(plan) : RunsThatFit(plan)));
  if (search_.population) CheckPopulation();
}

void SearchPlan::CheckPopulation() const {
  const auto refuse = [&](const std::string& problem) {
    throw UsageError(search_.place + ": search.population " + problem);
  };
  if (search_.goal != SearchGoal::kReturn) refuse("ranks runs by their return; remove search.goal");
  if (search_.storage) refuse("trains on one host; remove search.storage");
  if (!resolved_.stop.steps || resolved_.stop.seconds)
    refuse("divides stop.steps into rounds; set stop.steps, and not stop.seconds");
  if (*resolved_.stop.steps < search_.rounds * StepsOfBatch(resolved_)) {
    refuse(fmt::format(
        "needs a batch of {} steps in each of {} rounds; raise stop.steps, or lower search.rounds",
        StepsOfBatch(resolved_), search_.rounds));
  }
  constexpr auto kInWeights =
      std::to_array<std::string_view>({"learn.algorithm", "learn.bins", "learn.duelling",
                                       "learn.value_network", "learn.normalize."});
  for (const SearchAxis& axis : search_.axes) {
    const auto starts = [&](std::string_view start) { return axis.key.starts_with(start); };
    if (starts("learn.") && std::ranges::none_of(kInWeights, starts)) continue;
    throw UsageError(
        fmt::format("{}: the members of a population take over each other's weights, so they "
                    "cannot differ in {}; give it one value",
                    axis.place, axis.key));
  }
}

// A run does not learn from its last steps unless they fill a batch.
int64_t SearchPlan::StepsAfterRound(int round) const {
  const int64_t all = *resolved_.stop.steps;
  return round == search_.rounds
             ? all
             : all / StepsOfBatch(resolved_) * round / search_.rounds * StepsOfBatch(resolved_);
}

Config SearchPlan::MemberOf(const std::map<std::string, std::string>& settings, int member,
                            int round) const {
  // Beyond the members' own seeds.
  constexpr int kFinalSeeds = 1 << 20;
  const int64_t steps = StepsAfterRound(round);
  Config config = OnChosenDevice(With({.settings = settings}));
  Set(config, "seed", std::to_string(resolved_.seed + member));
  if (!config.learn.decay_steps)
    Set(config, "learn.decay_steps", std::to_string(*resolved_.stop.steps));
  Set(config, "stop.steps", std::to_string(steps));
  // With fewer steps, auto might choose otherwise.
  Set(config, "device", ValueOf(resolved_, "device"));
  Set(config, "stop.mean_return", "none");
  Set(config, "checkpoint.keep", "1");
  if (!given_.Settled("eval.every")) Set(config, "eval.every", "none");
  config.final_seed = resolved_.seed + kFinalSeeds + round;
  const int64_t batch = StepsOfBatch(Resolve(config, machine_).config);
  if (batch <= steps - StepsAfterRound(round - 1)) return config;
  throw UsageError(fmt::format("its batch of {} steps is longer than a round", batch));
}

std::string SearchPlan::DescribeDifference(const SearchResults& held) const {
  const SearchResults planned = EmptyResults();
  if (held.space != planned.space) return "its ranges or choices differ";
  if (held.goal != planned.goal) return "search.goal differs";
  if (held.seeds != planned.seeds) return "search.seeds differs";
  Config now = ParseConfig(planned.config, "the plan");
  for (const std::string& key : resolved_.kept) now.origins.erase(key);
  const std::vector<std::string> changes = Changes(ParseConfig(held.config, kSearchFile), now);
  return changes.empty() ? "" : "this one changes " + changes.front();
}

std::string SearchPlan::StudyName() const {
  Config config = With({});
  config.gym.path.reset();
  config.origins.erase("gym.path");
  const SearchResults asked = EmptyResults();
  return "hogpen-" + Fingerprint(fmt::format("{}{}{}{}", GivenAsYaml(config), asked.space,
                                             asked.goal, asked.seeds));
}

void SearchPlan::HoldSuitedDefaults(const Config& resolved,
                                    const std::optional<ConfigFile>& first_trial) {
  suited_ = SuitedSettings(resolved, given_);
  if (!first_trial) return;
  // An earlier launch may have had others. The keys that it tried say nothing about that.
  Config tried = given_;
  for (const SearchAxis& axis : search_.axes) tried.origins.emplace(axis.key, axis.place);
  std::vector<Setting> earlier = SuitedSettings(AsLaunched(*first_trial), tried);
  if (SameValues(earlier, SuitedSettings(resolved, tried))) return;
  if (Searches("learn.epochs") && !given_.Settled("learn.epochs")) {
    Config usual = given_;
    ApplyAlgorithmDefaults(usual);
    earlier.push_back({"learn.epochs", ValueOf(usual, "learn.epochs"), given_.source});
  }
  suited_ = std::move(earlier);
}

bool SearchPlan::Searches(const std::string& start) const {
  return std::ranges::any_of(search_.axes,
                             [&](const SearchAxis& axis) { return axis.key.starts_with(start); });
}

SearchResults SearchPlan::EmptyResults() const {
  Config given = given_;
  MakePathsAbsolute(given);
  nlohmann::ordered_json space;
  for (const SearchAxis& axis : search_.axes) {
    for (const Setting& choice : axis.choices) space[axis.key]["choices"].push_back(choice.value);
    if (axis.choices.empty())
      space[axis.key] = {
          {"low", axis.low}, {"high", axis.high}, {"log", axis.log}, {"whole", axis.whole}};
  }
  return {.source = given_.source,
          .env = TitleOf(given_.env),
          .config = GivenAsYaml(given),
          .space = space.dump(),
          .goal = NameOf(search_.goal),
          .target = resolved_.stop.mean_return,
          .seeds = search_.seeds,
          .planned = search_.trials};
}

std::map<std::string, std::string> SearchPlan::SettingsOf(
    const std::map<std::string, double>& drawn) const {
  std::map<std::string, std::string> settings;
  for (const SearchAxis& axis : search_.axes) {
    const double at = drawn.at(axis.key);
    settings[axis.key] =
        axis.choices.empty() ? Rounded(axis, at) : axis.choices.at(std::lround(at)).value;
  }
  return settings;
}

Config SearchPlan::With(const Trial& trial) const {
  Config config = given_;
  for (const Setting& setting : suited_) Set(config, setting.key, setting.value);
  for (const auto& [key, value] : trial.settings) Set(config, key, value);
  MakePathsAbsolute(config);
  return config;
}

Config SearchPlan::OnChosenDevice(Config config) const {
  for (const Setting& setting : on_gpu_) {
    if (setting.key == "device" || !config.Settled(setting.key))
      Set(config, setting.key, setting.value);
  }
  return config;
}

Config SearchPlan::ForRun(Config config) const {
  config = OnChosenDevice(std::move(config));
  if (search_.goal == SearchGoal::kReturn) {
    // Only the final evaluation counts.
    Set(config, "stop.mean_return", "none");
    Set(config, "eval.every", "none");
  }
  if (actors_) {
    Set(config, "actors.count", std::to_string(*actors_));
    Set(config, "actors.pin", "false");
  }
  Set(config, "checkpoint.keep", "0");
  return config;
}

std::string SearchPlan::Best(const Trial& trial) const { return GivenAsYaml(With(trial)); }

std::string SearchPlan::Request(const Trial& trial, int64_t seed, double report_seconds) const {
  Config config = ForRun(With(trial));
  Set(config, "seed", std::to_string(seed));
  Set(config, "report_seconds", fmt::format("{:.3f}", report_seconds));
  // With other settings, auto might choose the CPU, which has room for fewer runs.
  if (shares_gpu_) Set(config, "device", ValueOf(resolved_, "device"));
  // Each actor needs an environment.
  if (const std::optional<int> envs = config.learn.total_envs; actors_ && envs && *envs < *actors_)
    config.actors.count = envs;
  return GivenAsYaml(config);
}

}  // namespace hogpen
