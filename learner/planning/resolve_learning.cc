#include "learner/planning/resolve_learning.h"

#include <fmt/format.h>

#include <algorithm>

#include "actors/actor_plan.h"
#include "algorithms/registry.h"
#include "common/config/config_names.h"
#include "common/config/pickled_env.h"
#include "common/error.h"
#include "keys/algorithm_defaults.h"
#include "keys/config_keys.h"
#include "learner/planning/plan_loop.h"
#include "learner/planning/resolve_agents.h"
#include "learner/planning/resolve_bins.h"
#include "learner/planning/resolve_replay.h"
#include "learner/planning/resolve_spaces.h"

namespace hogpen {
namespace {

using Notes = std::vector<std::string>;

// Row numbers are 32 bits wide.
constexpr int64_t kMaxRolloutRows = 1 << 30;

void CheckActions(const Config& config, const Space& actions) {
  if (AlgorithmOf(config.learn).actions == Algorithm::kOneChoice &&
      (actions.leaves().size() > 1 || actions.choices().size() != 1)) {
    config.Refuse(
        "learn.algorithm",
        fmt::format(
            "{} needs one discrete action, which {} does not have; use learn.algorithm=ppo{}",
            *config.learn.algorithm, config.env,
            Replays(config) && IsBounded(actions) ? " or sac" : ""));
  }
}

// Of two that were given, an override wins, and else the total.
void ChooseEnvironmentCount(Config& config, Notes& notes) {
  if (!config.learn.total_envs || !config.origins.contains("learn.envs")) return;
  if (config.Overridden("learn.envs") && !config.Overridden("learn.total_envs")) {
    config.learn.total_envs.reset();
    config.given.erase("learn.total_envs");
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
  // Format 1 has the key in every file that a run stored, and false where it had no effect.
  if (masks == false && environment.has_masks && config.format != 1) {
    config.Refuse(
        "learn.masks",
        TitleOf(config.env) +
            " has an action mask, and every algorithm keeps to it; remove learn.masks, or "
            "hide the mask with a wrapper");
  }
  if (environment.has_masks && masks != true)
    notes.emplace_back("learn.masks: auto keeps to the environment's action mask");
  if (masks) config.given.erase("learn.masks");
  masks = environment.has_masks;
}

void ResolveValueUnits(Config& config, Notes& notes) {
  LearnSettings& learn = config.learn;
  const bool stored = config.kept.contains("learn.squash_values") || config.format == 1;
  const Algorithm& algorithm = AlgorithmOf(learn);
  const bool can_squash = !algorithm.replays && !algorithm.proximal;
  if (learn.squash_values == true && !(stored && can_squash)) {
    notes.emplace_back("learn.squash_values has no effect on a new run; remove it");
    learn.squash_values = false;
  }
  // Each of these is given for the rewards' own unit.
  const bool own_unit =
      learn.reward_scale != 1 || learn.reward_clip || learn.squash_values == true ||
      std::ranges::any_of(algorithm.hyperparameters, [&](const Hyperparameter& own) {
        return own.fixes_reward_unit && ValueIn(own, learn.hyperparameters) == 1;
      });
  if (!learn.normalize.rewards) learn.normalize.rewards = !own_unit;
}

// Whether another function says when the key has no effect. Those for sequences must wait until the
// model is known.
bool HasOwnNote(const Config& config, const std::string& key) {
  return key == "learn.envs" || key == "learn.squash_values" || key == "learn.sequence" ||
         (key == "learn.replay.burn_in" && Replays(config));
}

// A file may hold settings for several algorithms, but an override is meant for this run.
void NoteIdleSettings(const Config& config, Notes& notes) {
  for (const Key& key : Keys()) {
    if (!key.path.starts_with("learn.") || !config.Overridden(key.path) || key.applies(config) ||
        HasOwnNote(config, key.path))
      continue;
    notes.push_back(key.needs.empty()
                        ? fmt::format("{} has no effect on {}", key.path, *config.learn.algorithm)
                        : fmt::format("{} has no effect without {}", key.path, key.needs));
  }
  const LearnSettings& learn = config.learn;
  const bool decays = learn.schedule_kind() == ScheduleKind::kLinear ||
                      learn.schedule_kind() == ScheduleKind::kCosine;
  if (decays) return;
  if (ValueIn({"learn.clip_decays"}, learn.hyperparameters) == 1)
    notes.emplace_back(
        "learn.clip_decays has no effect without learn.decay_steps or a schedule that decays");
  if (learn.decay_steps)
    notes.push_back("learn.decay_steps has no effect on the schedule " + NameOf(*learn.schedule));
}

void NoteExcessiveWeightDecay(const LearnSettings& learn, Notes& notes) {
  const OptimizerKind kind = learn.optimizer.kind;
  const double share = learn.learning_rate * learn.weight_decay.value_or(0);
  if ((kind != OptimizerKind::kAdamW && kind != OptimizerKind::kMuon) || share < 1) return;
  notes.push_back(
      fmt::format("learn.learning_rate x learn.weight_decay is {:g}, so each update takes all of a "
                  "weight or more off it; lower learn.weight_decay",
                  share));
}

void FitDecayToRun(Config& config, Notes& notes) {
  std::optional<int64_t>& end = config.learn.decay_steps;
  std::optional<int64_t>& steps = config.stop.steps;
  const ScheduleKind schedule = config.learn.schedule_kind();
  if (schedule != ScheduleKind::kLinear && schedule != ScheduleKind::kCosine) return;
  if (!end && !steps) {
    if (!config.origins.contains("learn.schedule")) {
      config.learn.schedule.reset();  // It was chosen for a launch that had an end.
      return;
    }
    config.Refuse("learn.schedule",
                  "the schedule " + NameOf(schedule) +
                      " needs to know when to reach zero; set learn.decay_steps or stop.steps");
  }
  if (!end || (steps && *steps <= *end)) return;
  if (steps) {
    notes.push_back(
        fmt::format("learn.decay_steps is stretched from {} to the run's {} steps, so that the "
                    "learning rate is never zero",
                    *end, *steps));
    end = steps;
    return;
  }
  notes.push_back(fmt::format(
      "stop.steps is {}, where learn.decay_steps has brought the learning rate to zero", *end));
  steps = end;
}

void NoteLateStarts(const Config& config, Notes& notes) {
  if (!config.stop.steps || !config.trained.empty()) return;
  const int64_t steps = *config.stop.steps;
  const LearnSettings& learn = config.learn;
  if (Replays(config) && learn.replay.start >= steps) {
    notes.push_back(fmt::format(
        "learn.replay.start is {}, but stop.steps is {}, so the run ends before its first update",
        learn.replay.start, steps));
  }
  if (learn.warmup_steps > steps) {
    notes.push_back(
        fmt::format("learn.warmup_steps is {}, but stop.steps is {}, so the learning rate never "
                    "reaches learn.learning_rate",
                    *learn.warmup_steps, steps));
  }
}

}  // namespace

void ResolveAlgorithm(Config& config, EnvironmentKind& environment, Notes& notes) {
  ApplyAlgorithmDefaults(config);
  if (config.learn.code) config.learn.code = config.Locate(*config.learn.code);
  // No default decays a learning rate that has a course of its own.
  if (config.learn.courses.contains("learn.learning_rate")) config.kept.insert("learn.schedule");
  CheckActions(config, environment.actions);
  ChooseEnvironmentCount(config, notes);
  ResolveMasks(config, environment, notes);
  ResolveSpaces(config, environment, notes);
  if (Replays(config)) {
    PrepareReplay(config, environment);
  } else if (config.learn.replay.hindsight != Hindsight::kNone) {
    config.Refuse("learn.replay.hindsight",
                  "hindsight needs a replay buffer; use learn.algorithm=dqn, sac or td3");
  }
  ResolveAgents(config, environment, notes);
  ResolveValueUnits(config, notes);
  if (!Replays(config)) return;
  ResolveBins(config, environment, notes);
  ResolveStack(config, environment, notes);
}

void ResolveSchedule(Config& config, Notes& notes) {
  FitDecayToRun(config, notes);
  NoteIdleSettings(config, notes);
  NoteExcessiveWeightDecay(config.learn, notes);
  NoteLateStarts(config, notes);
}

void CheckBatches(const Config& config) {
  const LearnSettings& learn = config.learn;
  const EnvironmentShare share{ActorPlan(config)};
  if (!CanShareReplayUpdates(config) && share.least == 0) {
    config.Refuse("learn.total_envs",
                  fmt::format("learn.total_envs is {}, but each of {} actors or groups needs an "
                              "environment; raise it, or lower actors.count",
                              *learn.total_envs,
                              *config.actors.count * *config.actors.groups * config.rank.count));
  }
  if (learn.total_envs && *learn.total_envs < config.rank.count) {
    config.Refuse(
        "learn.total_envs",
        fmt::format("learn.total_envs is {}, but each of {} ranks needs an environment; raise it",
                    *learn.total_envs, config.rank.count));
  }
  if (AlgorithmOf(learn).replays) return;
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
    if (Replays(config) && config.Overridden("learn.replay.burn_in"))
      notes.emplace_back("learn.replay.burn_in has no effect without a recurrent model");
    learn.sequence.reset();
    return;
  }
  if (config.task != TaskKind::kLearn) {
    config.Refuse("model",
                  "only task learn has episodes to carry a recurrent model's state through");
  }
  if (Replays(config)) {
    constexpr int kReplayedSequence = 16;
    if (!learn.sequence) learn.sequence = std::min(kReplayedSequence, learn.replay.batch);
    return;
  }
  const EnvironmentShare share{ActorPlan(config)};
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
