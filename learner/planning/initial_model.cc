#include "learner/planning/initial_model.h"

#include <algorithm>
#include <string>
#include <vector>

#include "common/config/pickled_env.h"
#include "common/files/input_file.h"
#include "common/files/output_file.h"
#include "envs/source/header_copy.h"
#include "keys/config_types.h"
#include "keys/config_writer.h"
#include "learner/planning/resolve_model.h"
#include "learner/teams/resolve_teams.h"
#include "models/files/saved_model.h"
#include "models/graph/orthogonal.h"
#include "models/graph/script.h"
#include "models/shared/copy_names.h"

namespace hogpen {
namespace {

// Each team keeps its files in its own folder.
void NameCopiesOfTeams(const Plan& plan, Config& config) {
  for (size_t i = 0; i < plan.teams.size(); ++i) {
    TeamSettings& team = config.agents.policies[i];
    Config own = KeptConfig(plan.teams[i]);
    const auto name = [&](const char* key, std::string& file) {
      file = FolderOfTeam("", team.name) / file;
      team.settings[key] = ValueOf(own, key);
    };
    team.settings.erase("weights");
    if (own.origins.contains("learn.algorithm"))
      team.settings["learn.algorithm"] = ValueOf(own, "learn.algorithm");
    if (team.frozen) {
      // It is read from the team's folder.
      team.settings.erase("model");
      team.settings["weights"] = Text("").write(FolderOfTeam("", team.name));
      continue;
    }
    if (!own.model->file.empty()) name("model", own.model->file);
    if (own.weights) name("weights", *own.weights);
    if (own.learn.code) name("learn.code", *own.learn.code);
  }
  config.given.erase("agents.policies");
  config.weights.reset();
  config.origins.erase("weights");
}

// Calls `each` with the name and the bytes of every copy.
template <typename Each>
Config NameCopies(const Plan& plan, const Each& each) {
  Config config = plan.config;
  const auto keep = [&](const std::string& bytes, std::string (*name_for)(std::string_view)) {
    std::string name = name_for(bytes);
    each(name, bytes);
    return name;
  };
  if (!plan.teams.empty()) {
    NameCopiesOfTeams(plan, config);
  } else {
    if (const Script* script = plan.architecture.script()) {
      config.model->file = keep(script->archive, ScriptName);
    } else if (config.model && !config.model->file.empty()) {
      config.model->file = keep(plan.origin->graph_file, GraphFileName);
    }
    if (config.weights)
      config.weights = keep(ToSafetensors(plan.origin->from_weights), WeightsName);
    if (config.learn.code) config.learn.code = keep(ReadText(*config.learn.code), CodeName);
  }
  const auto keep_environment = [&](std::string& env) {
    if (const auto pickle = PickleOf(env)) env = "gym:" + pickle->filename().string();
    if (const auto header = HeaderOf(env)) {
      const HeaderCopy copy = CopyOfHeader(*header);
      for (const auto& [name, text] : copy.files) each(name, text);
      env = "source:" + copy.header.string();
    }
  };
  keep_environment(config.env);
  for (size_t i = 0; i < config.eval.envs.size(); ++i) {
    Config own = plan.evaluated[i].config;
    if (!config.eval.envs[i].settings.contains("env")) continue;
    keep_environment(own.env);
    config.eval.envs[i].settings["env"] = ValueOf(own, "env");
  }
  std::optional<std::string>& teacher = config.learn.demonstrations.source;
  if (const auto pickle = PickledTeacher(teacher)) teacher = pickle->filename();
  return config;
}

}  // namespace

SharedModel InitialModel(const Plan& plan) {
  const Config& config = plan.config;
  const LearnSettings& learn = config.learn;
  SharedModel model(plan.architecture, config.seed,
                    {*config.actors.count,
                     learn.normalize.observations == true && config.task == TaskKind::kLearn,
                     learn.normalize.rewards == true && config.task == TaskKind::kLearn});
  if (config.task == TaskKind::kLearn && learn.init == Initialization::kOrthogonal)
    InitializeOrthogonally(model, config.seed);
  for (const Parameter& parameter : plan.architecture.graph().parameters()) {
    if (parameter.role != Parameter::kLogStd) continue;
    std::ranges::fill(
        model.weights(Weights::kOnline).subspan(parameter.slot.offset, parameter.slot.size),
        static_cast<float>(learn.log_std));
  }
  if (!plan.origin) return model;
  for (const TensorFile* file : {&plan.origin->from_model, &plan.origin->from_weights}) {
    RestoreNormalizers(*file, model);
    for (const auto& [name, slot] : plan.architecture.Tensors()) {
      const auto found = file->tensors.find(name);
      if (found == file->tensors.end()) continue;
      std::ranges::copy(found->second.values,
                        model.weights(Weights::kOnline).begin() + slot.offset);
    }
  }
  DoubtRewardScale(model);
  const std::vector<Parameter>& parameters = plan.architecture.graph().parameters();
  for (const Parameter& parameter : parameters) {
    if (parameter.copy_of < 0) continue;
    const std::string& name = parameter.parts[0].name;
    if (plan.origin->from_model.tensors.contains(name) ||
        plan.origin->from_weights.tensors.contains(name))
      continue;
    float* const weights = model.weights(Weights::kOnline).data();
    std::copy_n(weights + parameters[parameter.copy_of].slot.offset, parameter.slot.size,
                weights + parameter.slot.offset);
  }
  return model;
}

Config KeptConfig(const Plan& plan) {
  return NameCopies(plan, [](const std::string& /*name*/, const std::string& /*bytes*/) {});
}

Config KeepModelFiles(const Plan& plan, const std::filesystem::path& folder) {
  std::vector pickles = {PickleOf(plan.config.env),
                         PickledTeacher(plan.config.learn.demonstrations.source)};
  for (const EvaluatedEnvironment& each : plan.evaluated)
    pickles.push_back(PickleOf(each.config.env));
  for (const auto& pickle : pickles) {
    if (pickle) WritePrivately(folder / pickle->filename(), ReadText(*pickle));
  }
  return NameCopies(plan, [&](const std::string& name, const std::string& bytes) {
    MakeFolder((folder / name).parent_path());
    WriteAtomically(folder / name, bytes);
  });
}

}  // namespace hogpen
