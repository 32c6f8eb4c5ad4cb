#include "learner/saving/resume.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <sstream>
#include <string_view>
#include <utility>

#include "common/config/env_prefixes.h"
#include "common/config/pickled_env.h"
#include "common/error.h"
#include "common/files/folder_lock.h"
#include "common/files/input_file.h"
#include "common/files/output_file.h"
#include "keys/choices.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "keys/same_meaning.h"
#include "learner/saving/checkpointer.h"
#include "learner/saving/run_files.h"
#include "models/files/saved_model.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Empty if there is no such file.
std::string Contents(const fs::path& path) { return fs::exists(path) ? ReadText(path) : ""; }

// Null unless `text` is an object with that member.
Json Member(const std::string& text, const char* name) {
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return json.is_object() ? json.value(name, Json()) : Json();
}

// The user may have edited config.yaml since, but a folder need not have the copy.
fs::path LastSettings(const fs::path& folder) {
  return folder / (fs::exists(folder / kLaunchedFile) ? kLaunchedFile : kConfigFile);
}

Config LastConfig(const fs::path& folder) {
  return AsLaunched(ReadConfigFile(LastSettings(folder), {}));
}

std::map<std::string, std::set<std::string>> Lineup(const Config& config) {
  std::map<std::string, std::set<std::string>> lineup;
  for (const TeamSettings& team : config.agents.policies)
    lineup[team.name] = {team.agents.begin(), team.agents.end()};
  return lineup;
}

// Returns the files that the changes outdate.
std::vector<fs::path> CheckSettings(const fs::path& folder, const Config& config,
                                    Resumption& resumption) {
  if (!fs::exists(LastSettings(folder))) return {};
  const Config before = LastConfig(folder);
  const auto same = [&](const char* key) {
    return SameMeaning(key, ValueOf(before, key), ValueOf(config, key));
  };
  if (Lineup(before) != Lineup(config)) {
    throw UsageError(folder.string() + " holds a run with other agents.policies" +
                     kChooseAnotherFolder);
  }
  if (config.agents.has_teams()) return {};
  // A script or a header may have been edited, as a module that `env` names could be.
  const bool edited = AreVersionsOfOne(before.env, config.env);
  for (const char* key : {"task", "env", "learn.algorithm"}) {
    if (same(key) || (edited && std::string_view(key) == "env")) continue;
    throw UsageError(fmt::format(
        "{} holds a run with {} {}, not {}{}, where the key \"weights\" can start from this one's",
        folder.string(), key, ValueOf(before, key), ValueOf(config, key), kChooseAnotherFolder));
  }
  if (config.learn.demonstrations.source && !before.learn.demonstrations.source) {
    config.Refuse("learn.demonstrations.source",
                  "demonstrations are a run's first steps, and this one began without; start a new "
                  "run, whose key \"weights\" can name this one's");
  }
  if (const std::vector<std::string> changes = Changes(before, config); !changes.empty()) {
    resumption.notes.push_back(fmt::format("changed: {}", fmt::join(changes, "; ")));
  }
  const auto changed = [&](std::initializer_list<const char*> keys) {
    return !std::ranges::all_of(keys, same);
  };
  if (changed({"learn.reward_scale", "learn.reward_clip", "learn.gamma"}) ||
      before.learn.squash_values.value_or(false) != config.learn.squash_values.value_or(false) ||
      before.learn.normalize.rewards.value_or(false) != config.learn.normalize.rewards) {
    resumption.notes.emplace_back(
        "the model's values are in the old units, so it has to learn them again");
  }
  if (changed(
          {"env", "gym.kwargs", "gym.wrappers", "gym.scale", "header.options", "plugin.options"})) {
    resumption.notes.emplace_back(
        "the environment has changed, so the best score so far no longer counts");
    return {folder / kBestFile, folder / kCheckpointFolder / kReplayFile};
  }
  if (!changed({"seed", "eval.episodes", "eval.max_steps", "eval.envs", "eval.by",
                "learn.self_play.enabled", "agents.policies"}))
    return {};
  resumption.notes.emplace_back(
      "evaluations play other episodes now, so the best score so far no longer counts");
  return {folder / kBestFile};
}

// Returns the checkpoints that were passed over as damaged.
std::vector<fs::path> Restore(const fs::path& folder, const Config& config,
                              const SharedModel& model, Resumption& resumption) {
  std::vector<fs::path> damaged;
  std::string first_damage;
  for (const fs::path& path : ListCheckpoints(folder)) {
    std::optional<TensorFile> file;
    std::string name;  // Only the second step's errors lack it.
    try {
      file = ReadSafetensors(path);
      name = path.string() + ": ";
      resumption.state = StateOf(*file);
    } catch (const UsageError& error) {
      if (damaged.empty()) first_damage = name + error.what();
      damaged.push_back(path);
      resumption.notes.push_back("passed over " + name + error.what());
      continue;
    }
    resumption.notes.push_back(
        fmt::format("resuming at step {}, from {}; episodes start anew, with new random draws",
                    resumption.state.Sum().steps, path.string()));
    try {
      for (const std::string& note : RestoreModel(*file, config.learn, model)) {
        resumption.notes.push_back(note);
      }
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("cannot resume from {}: {}; use the model in {}", path.string(),
                                   error.what(), LastSettings(folder).string()));
    }
    resumption.restored = true;
    return damaged;
  }
  if (!damaged.empty()) {
    throw UsageError("no checkpoint is sound: " + first_damage + kChooseAnotherFolder);
  }
  if (fs::exists(folder / kModelFile)) {
    throw UsageError(fmt::format("{} has no checkpoint{}, and start from weights={}",
                                 folder.string(), kChooseAnotherFolder,
                                 (folder / kModelFile).string()));
  }
  resumption.notes.emplace_back("the run had no checkpoint yet, so it starts from step 0");
  return damaged;
}

// Keeps the sound lines up to the checkpoint, and moves the rest to `earlier`.
void CutMetrics(const fs::path& folder, RunState& state, const fs::path& earlier) {
  const std::string text = Contents(folder / kMetricsFile);
  std::string kept;
  std::string moved;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!lines.eof()) line += '\n';
    const Json steps = Member(line, "steps");
    const Json seconds = Member(line, "seconds");
    if (lines.eof() || !steps.is_number() || !seconds.is_number() || steps > state.Sum().steps) {
      moved += line;
      continue;
    }
    // The line may be a moment younger than the checkpoint, with no steps in between.
    state.seconds = std::max(state.seconds, seconds.get<double>());
    kept += line;
  }
  if (moved.empty()) return;
  WriteAtomically(earlier / kMetricsFile, moved);
  WriteAtomically(folder / kMetricsFile, kept);
}

// A run without a limit of steps ends where its learning rate has decayed.
void RequireRateLeft(const fs::path& folder, const Config& config, int64_t steps) {
  const auto given = config.given.find("stop.steps");
  const bool limited = given != config.given.end() && given->second != "none";
  if (limited || !config.learn.decay_steps || steps < *config.learn.decay_steps ||
      Member(Contents(folder / kResultFile), "status") != "finished")
    return;
  config.Refuse("learn.decay_steps",
                fmt::format("the run is at step {}, where its learning rate has decayed to zero; "
                            "set a larger stop.steps or learn.decay_steps",
                            steps));
}

// Changes no file, and returns those that are outdated or damaged.
std::vector<fs::path> CheckAndRestore(const fs::path& folder, const Config& config,
                                      const SharedModel& model, Resumption& resumption) {
  std::vector<fs::path> outdated = CheckSettings(folder, config, resumption);
  std::ranges::move(Restore(folder, config, model, resumption), std::back_inserter(outdated));
  RequireRateLeft(folder, config, resumption.state.Sum().steps);
  return outdated;
}

// A kill between any two steps leaves a folder that resumes.
void SetAside(const fs::path& folder, std::vector<fs::path> files, Resumption& resumption) {
  fs::path earlier;
  do {
    earlier = folder / kEarlierFolder / std::to_string(++resumption.launch);
  } while (fs::exists(earlier));
  MakeFolder(earlier);
  const std::string launched = Contents(LastSettings(folder));
  WritePrivately(earlier / kConfigFile, launched);
  if (const std::string now = Contents(folder / kConfigFile); !now.empty() && now != launched) {
    WritePrivately(earlier / kEditedFile, now);
  }
  CutMetrics(folder, resumption.state, earlier);
  for (const char* name : {kResultFile, kModelFile, kTraceFile}) files.push_back(folder / name);
  for (const fs::path& file : files) {
    if (fs::exists(file)) fs::rename(file, earlier / file.filename());
  }
  std::error_code none;
  for (const fs::path& file : fs::directory_iterator(folder / kCheckpointFolder, none)) {
    if (file.extension() == kPartialExtension) fs::remove(file, none);
  }
}

}  // namespace

void PrepareToResume(const fs::path& folder, Config& config) {
  AwaitFolder(folder, "run");
  std::error_code unreadable;
  if (!fs::exists(folder / kMetricsFile, unreadable) ||
      !fs::exists(LastSettings(folder), unreadable))
    return;
  const ConfigFile stored = ReadConfigFile(LastSettings(folder), {});
  // Resume refuses another run's folder, and says why. A file's name cannot tell until it is
  // resolved.
  const std::string& env = stored.config.env;
  const bool in_file = PickleOf(env) || (!IsPythonEnv(env) && env.find(':') != std::string::npos);
  if (stored.config.task != config.task ||
      (!in_file && !SameMeaning("env", ValueOf(stored.config, "env"), ValueOf(config, "env"))))
    return;
  if (config.agents.has_teams()) {
    config.resumed_teams = folder;
  } else {
    KeepChoices(stored, Keep::kLearning, config);
  }
  std::istringstream changes(Contents(folder / kChangesFile));
  for (std::string line; std::getline(changes, line);)
    config.caller.calls |= !Member(line, "call").is_null();
  for (const fs::path& checkpoint : ListCheckpoints(folder)) config.trained.push_back(checkpoint);
}

bool HasFinished(const fs::path& folder, const Config& config) {
  if (config.task != TaskKind::kLearn) {
    config.Refuse("task", "only task learn can be resumed; leave out --resume");
  }
  const std::string result = Contents(folder / kResultFile);
  return Member(result, "status") == "finished" && Member(result, "reason") != kStoppedByCallback &&
         Changes(LastConfig(folder), config).empty();
}

Resumption Resume(const fs::path& folder, const Config& config, const SharedModel& model) {
  Resumption resumption;
  std::vector<fs::path> outdated = CheckAndRestore(folder, config, model, resumption);
  if (std::ranges::count(outdated, folder / kCheckpointFolder / kReplayFile) > 0)
    DoubtRewardScale(model);
  if (const Json steps = Member(Contents(folder / kResultFile), "steps");
      steps.is_number() && steps > resumption.state.Sum().steps) {
    resumption.notes.push_back(fmt::format(
        "the last launch went on to step {} without a checkpoint; what it saved is in {}",
        steps.dump(), (folder / kEarlierFolder).string()));
  }
  SetAside(folder, std::move(outdated), resumption);
  return resumption;
}

void CheckResumable(const fs::path& folder, const Config& config, const SharedModel& model) {
  Resumption resumption;
  CheckAndRestore(folder, config, model, resumption);
}

Resumption ResumeTeams(const fs::path& folder, const Config& config) {
  Resumption resumption;
  CheckSettings(folder, config, resumption);
  for (const TeamSettings& team : config.agents.policies) {
    if (team.frozen) continue;
    for (const fs::path& path : ListCheckpoints(folder / kTeamFolder / team.name)) {
      try {
        const RunState state = StateOf(ReadSafetensors(path));
        resumption.state.seconds = std::max(resumption.state.seconds, state.seconds);
        resumption.state.actors.push_back(state.Sum());
        break;
      } catch (const UsageError&) {
        continue;  // The team says that it is damaged.
      }
    }
  }
  SetAside(folder, {}, resumption);
  return resumption;
}

}  // namespace hogpen
