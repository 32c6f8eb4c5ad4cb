#include "learner/planning/resolve_learning.h"

#include <fmt/format.h>

#include <algorithm>

#include "actors/environment_share.h"
#include "common/config/algorithm_defaults.h"
#include "common/config/config_keys.h"
#include "common/config/config_names.h"
#include "common/error.h"
#include "learner/planning/resolve_agents.h"
#include "learner/planning/resolve_replay.h"
#include "models/observation_encoder.h"
#include "models/saved_model.h"

namespace hogpen {
namespace {

using Notes = std::vector<std::string>;

// Row numbers are 32 bits wide.
constexpr int64_t kMaxRolloutRows = 1 << 30;

void ChooseAlgorithm(Config& config, const EnvironmentKind& environment, Notes& notes) {
  const Space& actions = environment.actions;
  const Space& observations = environment.observations;
  std::optional<AlgorithmKind>& algorithm = config.learn.algorithm;
  if (!algorithm) {
    const char* reason = nullptr;
    if (environment.agents() > 1) reason = "environment has several agents";
    if (!observations.Is(LeafKind::kBox) && !observations.Is(LeafKind::kDiscrete)) {
      reason = "observation is no Box or Discrete";
    }
    if (!actions.Is(LeafKind::kDiscrete)) reason = "action is not Discrete";
    algorithm = reason == nullptr ? AlgorithmKind::kQLambda : AlgorithmKind::kPpo;
    if (reason != nullptr)
      notes.push_back(fmt::format("learn.algorithm: auto chose ppo, as the {}", reason));
  }
  if (config.learn.learns_action_values() &&
      (actions.leaves().size() > 1 || actions.choices().size() != 1)) {
    config.Refuse(
        "learn.algorithm",
        fmt::format(
            "{} needs one discrete action, which {} does not have; use learn.algorithm=ppo{}",
            NameOf(*algorithm), config.env,
            config.replays() && IsBounded(actions) ? " or sac" : ""));
  }
}

// Of two that were given, an override wins, and else the total.
void ChooseEnvironmentCount(Config& config, Notes& notes) {
  if (!config.learn.total_envs || !config.origins.contains("learn.envs")) return;
  if (config.Overridden("learn.envs") && !config.Overridden("learn.total_envs")) {
    config.learn.total_envs.reset();
  } else if (config.Overridden("learn.envs") == config.Overridden("learn.total_envs")) {
    notes.emplace_back("learn.envs has no effect, as learn.total_envs is given too");
  }
}

void ResolveMasks(Config& config, const EnvironmentKind& environment, Notes& notes) {
  std::optional<bool>& masks = config.learn.masks;
  if (masks == true && !environment.has_masks) {
    config.Refuse(
        "learn.masks",
        config.env +
            R"( has no mask for discrete actions: neither an "action_mask" in its info or its observation, nor a method action_masks; use learn.masks=auto)");
  }
  if (masks) return;
  masks = environment.has_masks && (config.learn.algorithm == AlgorithmKind::kPpo ||
                                    config.replays() || environment.agents() > 1);
  if (!environment.has_masks) return;
  notes.emplace_back(*masks ? "learn.masks: auto keeps to the environment's action mask"
                            : "learn.masks: the environment's action mask is not used; "
                              "learn.masks=true would keep to it");
}

void ResolveValueUnits(Config& config, Notes& notes) {
  LearnSettings& learn = config.learn;
  const bool ppo = learn.algorithm == AlgorithmKind::kPpo;
  const bool left_alone =
      learn.reward_scale == 1 && !learn.reward_clip && (ppo || !learn.squash_values);
  if (ppo || !learn.squash_values) {
    learn.squash_values =
        !ppo && config.continues_squashed && left_alone && learn.normalize.rewards != true;
    if (*learn.squash_values) {
      notes.emplace_back(
          "learn.squash_values: auto keeps to the squashed values of the run so far, which "
          "undervalue rare large rewards");
    }
  }
  if (!learn.normalize.rewards) learn.normalize.rewards = left_alone && !*learn.squash_values;
}

// What is wrong with the file is said when it is read as a model or as weights.
bool FileNormalizes(const Config& config, const std::string& path) {
  try {
    return NormalizesObservations(ReadSafetensors(config.Locate(path)));
  } catch (const UsageError&) {
    return false;
  }
}

void ResolveObservations(Config& config, const EnvironmentKind& environment) {
  std::optional<bool>& normalize = config.learn.normalize.observations;
  if (normalize) return;
  // Weights have learned their inputs one way, and a user's module may rely on the raw values.
  const std::string file = config.weights.value_or(config.model ? config.model->file : "");
  if (!file.empty()) {
    normalize = FileNormalizes(config, file);
    return;
  }
  const ObservationEncoder encoder(environment.observations, *config.learn.masks, /*floats=*/true);
  normalize = config.learn.algorithm == AlgorithmKind::kPpo && encoder.input().IsVector() &&
              std::ranges::count(encoder.Continuous(), true) > 0;
}

// A file may hold settings for several algorithms, but an override is meant for this run.
void NoteIdleSettings(const Config& config, Notes& notes) {
  for (const Key& key : Keys()) {
    if (key.path.starts_with("learn.") && key.path != "learn.envs" && config.Overridden(key.path) &&
        !key.applies(config)) {
      notes.push_back(
          fmt::format("{} has no effect on {}", key.path, NameOf(*config.learn.algorithm)));
    }
  }
  if (config.learn.clip_decays && !config.learn.decay_steps) {
    notes.emplace_back("learn.clip_decays has no effect without learn.decay_steps");
  }
}

}  // namespace

void ResolveAlgorithm(Config& config, const EnvironmentKind& environment, Notes& notes) {
  ChooseAlgorithm(config, environment, notes);
  ApplyAlgorithmDefaults(config);
  if (config.replays()) PrepareReplay(config, environment);
  ChooseEnvironmentCount(config, notes);
  ResolveMasks(config, environment, notes);
  ResolveAgents(config, environment, notes);
  ResolveValueUnits(config, notes);
  ResolveObservations(config, environment);
  if (config.replays()) ResolveStack(config, environment, notes);
  NoteIdleSettings(config, notes);
}

void CheckDecay(const Config& config, Notes& notes) {
  const std::optional<int64_t> end = config.learn.decay_steps;
  if (!end || (config.stop.steps && *config.stop.steps <= *end)) return;
  notes.push_back(
      fmt::format("learn.decay_steps: the learning rate is zero from step {} on, so nothing is "
                  "learned after that; raise learn.decay_steps, or set stop.steps={}",
                  *end, *end));
}

void CheckBatches(const Config& config) {
  const LearnSettings& learn = config.learn;
  const EnvironmentShare share(config, 0, 0);
  if (share.least == 0) {
    config.Refuse("learn.total_envs",
                  fmt::format("learn.total_envs is {}, but each of {} actors or groups needs an "
                              "environment; raise it, or lower actors.count",
                              *learn.total_envs,
                              *config.actors.count * *config.actors.groups * config.rank.count));
  }
  if (learn.replays()) return;
  if (int64_t{share.most} * (learn.rollout + 2) > kMaxRolloutRows) {
    config.Refuse("learn.rollout", fmt::format("an actor's rollout may have about {} steps; use "
                                               "fewer environments or a shorter rollout",
                                               kMaxRolloutRows));
  }
  const bool sync = learn.update == UpdateMode::kSync;
  const int64_t size = (sync ? share.in_run : share.least) * learn.rollout;
  if (!sync && !learn.total_envs && size % learn.minibatches != 0) {
    config.Refuse("learn.minibatches",
                  fmt::format("learn.minibatches is {}, but must divide the {} steps of a rollout "
                              "(learn.envs x learn.rollout)",
                              learn.minibatches, size));
  }
  if (size < learn.minibatches) {
    config.Refuse("learn.minibatches",
                  fmt::format("learn.minibatches is {}, but a batch has only {} steps",
                              learn.minibatches, size));
  }
}

void ResolveSequence(Config& config, bool recurrent, Notes& notes) {
  LearnSettings& learn = config.learn;
  if (!recurrent) {
    if (learn.sequence && config.task == TaskKind::kLearn) {
      notes.emplace_back("learn.sequence has no effect, as the model has no state");
    }
    learn.sequence.reset();
    return;
  }
  if (config.task != TaskKind::kLearn) {
    config.Refuse("model",
                  "only task learn has episodes to carry a recurrent model's state through");
  }
  const EnvironmentShare share(config, 0, 0);
  const int64_t envs = learn.update == UpdateMode::kSync ? share.in_run : share.least;
  const auto fits = [&](int steps) {
    return learn.rollout % steps == 0 && envs * learn.rollout / steps >= learn.minibatches;
  };
  if (!learn.sequence) {
    learn.sequence = learn.rollout;
    while (!fits(*learn.sequence)) --*learn.sequence;
    notes.push_back(fmt::format("learn.sequence: auto trains the model's state through {} step{}{}",
                                *learn.sequence, learn.sequence == 1 ? "" : "s",
                                learn.sequence == learn.rollout
                                    ? ", the whole rollout"
                                    : "; fewer minibatches would allow more"));
  }
  if (fits(*learn.sequence)) return;
  config.Refuse("learn.sequence",
                fmt::format("learn.sequence is {}, but must divide learn.rollout ({}), and leave "
                            "each of {} minibatches a sequence from {} environments",
                            *learn.sequence, learn.rollout, learn.minibatches, envs));
}

}  // namespace hogpen
