#include "envs/gym/gym.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "common/config/pickled_env.h"
#include "common/credentials.h"
#include "common/files/cache.h"
#include "common/suggestion.h"
#include "common/worker/python_choice.h"
#include "envs/gym/compiled_class.h"
#include "envs/gym/gym_vector.h"
#include "envs/trained_interface.h"

namespace hogpen {

std::string_view GymWorkerArchive();  // Generated from worker/.

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::string Dump(const json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
}

std::vector<std::string> ImportFolders(const Config& config) {
  std::vector<std::string> usual = {"."};
  // A folder with nothing but the file is a scratch folder, whose name anyone may take later.
  const fs::path beside = fs::absolute(config.source).parent_path();
  if (std::error_code unlisted; std::distance(fs::directory_iterator(beside, unlisted), {}) != 1)
    usual.push_back(beside);
  const std::vector<std::string> given = config.gym.path.value_or(usual);
  std::vector<std::string> folders;
  for (const std::string& each : given) {
    std::string folder = config.Locate(each);
    if (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
    if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  }
  return folders;
}

// What worker/probe.py finds. It takes most of a second, and a sweep asks for every point.
json Probe(const PythonWorker::Launch& launch, const std::string& setup) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, json> answers;
  const std::scoped_lock lock(mutex);
  json& answer = answers[{launch.python, setup}];
  if (answer.is_null()) {
    PythonWorker worker(launch, setup, MemoryFile(""));
    worker.Finish();
    json found = json::parse(worker.reply());
    while (found.contains("next")) {
      const json if_it_dies = found["next"];
      found.erase("next");
      try {
        worker.Request(0, /*starting=*/true);
        worker.Finish();
        found.update(json::parse(worker.reply()));
      } catch (const RunError&) {
        found.update(if_it_dies);
      }
    }
    answer = found;
  }
  return answer;
}

// Sets `launch.python` to the first Python that has the packages.
json ProbeInSomePython(const Config& config, const std::string& setup,
                       PythonWorker::Launch& launch) {
  std::string problem;
  for (const std::string& python : Pythons()) {
    launch.python = python;
    try {
      json answer = Probe(launch, setup);
      if (answer.contains("refusal")) {
        config.Refuse(answer["key"],
                      TitleOf(config.env) + ": " + answer["refusal"].get<std::string>());
      }
      if (!answer.contains("missing")) return answer;
      if (!problem.empty()) continue;
      problem = fmt::format(
          "{0} lacks a package that it needs, or has too old a version; run `{0} -m pip install "
          "{1}`, or set HOGPEN_PYTHON "
          "to a Python that has it",
          python, answer["missing"].get<std::string>());
    } catch (const PythonNotFound& error) {
      if (!problem.empty()) continue;
      problem = fmt::format("{}; set HOGPEN_PYTHON to a Python that has gymnasium", error.what());
    }
  }
  config.Refuse("env", TitleOf(config.env) + ": " + problem + AdviceOfBuild());
}

// Height and width are the two sizes that are equal, or else the two larger ones.
bool LooksChannelsLast(const Shape& shape) {
  const std::span<const int64_t> sizes = std::span(shape).last(3);
  return sizes[0] == sizes[1] || (sizes[1] != sizes[2] && sizes[2] < sizes[0]);
}

void FindBoxes(json& space, std::vector<json*>& boxes) {
  if (space["kind"] == "Box" && !space.value("mask", false)) boxes.push_back(&space);
  if (!space.contains("parts")) return;
  for (json& part : space["parts"]) FindBoxes(part, boxes);
}

// Those of a tree's own keys.
std::vector<std::string> KeysOfCritic(const json& space) {
  std::vector<std::string> keys;
  for (size_t i = 0; space.contains("keys") && i < space["keys"].size(); ++i) {
    if (space["parts"][i].contains("critic_only") && space["keys"][i].is_string())
      keys.push_back(space["keys"][i]);
  }
  return keys;
}

std::vector<std::string> AutoCriticKeys(const json& facts,
                                        const std::optional<TrainedInterface>& trained) {
  std::vector<std::string> wanted = trained && !trained->observations().is_null()
                                        ? KeysOfCritic(trained->observations())
                                        : facts["critic_only"].get<std::vector<std::string>>();
  // A key may have been left out, or be the one that agents.state adds.
  const json& own = facts["spaces"]["observations"];
  std::erase_if(wanted, [&](const std::string& key) {
    return std::ranges::count(own.value("keys", json::array()), json(key)) == 0 ||
           std::ranges::count(KeysOfCritic(own), key) > 0;
  });
  return wanted;
}

constexpr const char* kKeyOfCriticAdvice =
    ". An evaluation needs the critic's keys too, but ignores them, so they may hold zeros";

// Marks the keys of gym.critic_only, which a model takes last. The columns stay in their order.
Space HiddenFromPolicy(const Space& own, const Config& config) {
  if (!config.gym.critic_only || config.gym.critic_only->empty()) return own;
  json space = json::parse(own.json());
  const json keys = space.value("keys", json::array());
  for (const std::string& key : *config.gym.critic_only) {
    const auto found = std::ranges::find(keys, json(key));
    if (found == keys.end()) {
      const bool is_new = config.trained.empty() && config.observed_as.empty();
      config.Refuse("gym.critic_only",
                    fmt::format("its observation has no key {}; {}{}", Quoted(key),
                                keys.empty() ? "it is no Dict" : "its keys are " + Dump(keys),
                                is_new ? "" : kKeyOfCriticAdvice));
    }
    space["parts"][found - keys.begin()]["critic_only"] = true;
  }
  const json parts = std::exchange(space["parts"], json::array());
  space["keys"].clear();
  for (const bool hidden : {false, true}) {
    for (size_t i = 0; i < keys.size(); ++i) {
      if (parts[i].contains("critic_only") != hidden) continue;
      space["keys"].push_back(keys[i]);
      space["parts"].push_back(parts[i]);
    }
    if (std::ranges::all_of(space["parts"], [](const json& part) { return part.contains("mask"); }))
      config.Refuse("gym.critic_only", "gym.critic_only leaves the policy nothing to see");
  }
  return {Dump(space), own};
}

// Gives each Box its scale and the order of its channels.
Space AsModelsSeeIt(json space, Config& config) {
  GymSettings& gym = config.gym;
  std::vector<json*> boxes;
  FindBoxes(space, boxes);
  const auto is_image = [](const json* box) { return box->at("shape").size() >= 3; };
  if (gym.channels_last == true && std::ranges::none_of(boxes, is_image)) {
    config.Refuse("gym.channels_last",
                  config.env + " has no channels in its observations; use gym.channels_last=auto");
  }
  const auto own_scale = [](const json& box) {
    return box.value("pixels", false) ? 1.0 / 255 : 1.0;
  };
  if (!gym.scale) gym.scale = own_scale(space);
  // One number cannot stand for the scales of several parts, so there it multiplies them.
  for (json* box : boxes) {
    (*box)["scale"] = *gym.scale * (box == &space ? 1 : own_scale(*box));
    (*box)["channels_last"] =
        is_image(box) && gym.channels_last.value_or(LooksChannelsLast(box->at("shape")));
  }
  if (boxes.empty()) space["scale"] = *gym.scale;
  return Space(Dump(space));
}

// Whether the run's weights have learned what any normalising wrappers gave them, as in hogpen 0.1.
bool ReliesOnWrappers(const Config& config, const std::optional<TrainedInterface>& trained) {
  return trained && trained->own() && !trained->description.is_null() &&
         !trained->observations().contains("unwrapped") && !config.Overridden("gym.wrappers");
}

// Turns hogpen's normalisers on, for the wrappers that the worker has stopped.
void TakeOverNormalizing(const json& normalized, Config& config, std::vector<std::string>& notes) {
  for (const std::string what : normalized) {
    const bool observations = what == "observations";
    std::optional<bool>& setting =
        observations ? config.learn.normalize.observations : config.learn.normalize.rewards;
    if (!setting) setting = true;
    notes.push_back(
        fmt::format("gym: {} and any clip after it are turned off, {} learn.normalize.{} {}{}",
                    observations ? "NormalizeObservation" : "NormalizeReward",
                    *setting ? "and" : "as", what, *setting ? "does their job" : "is false",
                    observations ? "; give the policy observations without them" : ""));
  }
}

std::vector<std::string> NotesOn(const json& facts, const Config& config) {
  auto notes = facts.value("notes", std::vector<std::string>());
  if (const json& why = facts["alone"]; why.is_string()) {
    notes.push_back("gym: each copy of the environment gets a process of its own, as " +
                    why.get<std::string>());
  }
  if (facts["agents"].size() > 1 && !facts["identity"].get<bool>() && !config.agents.identity) {
    notes.emplace_back(
        "agents.identity: auto leaves the observation as it is; with true, a module gets a dict "
        "that also says which agent acts");
  }
  return notes;
}

// For the workers. Null without demonstrations.
json TeacherOf(Config& config) {
  constexpr std::string_view kDataset = "minari:";
  std::optional<std::string>& source = config.learn.demonstrations.source;
  if (!source) return nullptr;
  if (const auto pickle = PickledTeacher(source))
    return {{"pickle", *(source = config.Locate(*pickle))}};
  if (!source->starts_with(kDataset)) return {{"function", *source}};
  std::string name = source->substr(kDataset.size());
  if (std::error_code none; fs::exists(config.Locate(name), none)) name = config.Locate(name);
  source = std::string(kDataset) + name;
  return {{"dataset", name}};
}

// Of a class that is marked to be compiled. Empty, or the end of a sentence.
std::string WhyInPython(const Config& config) {
  if (config.learn.replay.hindsight != Hindsight::kNone)
    return "hindsight calls its compute_reward";
  return config.caller.calls ? "a callback may call its methods" : "";
}

json AgentsByTeam(const Config& config) {
  json teams = json::object();
  for (const TeamSettings& team : config.agents.policies) teams[team.name] = team.agents;
  return teams;
}

bool MayStepOnGpu(const Config& config) {
  return (!config.device || config.device->gpu) &&
         config.learn.env_device != EnvironmentDevice::kCpu;
}

}  // namespace

EnvironmentKind FindGymEnvironment(Config& config) {
  const size_t colon = config.env.find(':');
  const std::string family = LowerCase(config.env.substr(0, colon));
  const std::string id = config.env.substr(colon + 1);
  if (id.empty()) {
    config.Refuse(
        "env", family == "pettingzoo"
                   ? "a module must follow \"pettingzoo:\", as in pettingzoo:mpe2.simple_spread_v4"
                   : fmt::format("an ID must follow \"{0}:\", as in {0}:{1}", family,
                                 family == "playground" ? "CheetahRun" : "CartPole-v1"));
  }
  GymSettings& gym = config.gym;
  gym.path = ImportFolders(config);
  const std::optional<fs::path> pickle = PickleOf(config.env);
  if (pickle) config.env = "gym:" + config.Locate(*pickle);
  const std::optional<TrainedInterface> trained = ReadTrainedInterface(config);
  const std::optional<bool> identity = SettledIdentity(config);
  json setup = {
      {"family", family},
      {"id", pickle ? config.env.substr(4) : id},
      {"pickled", pickle.has_value()},
      {"kwargs", gym.kwargs},
      {"wrappers", gym.wrappers},
      {"credentials", CredentialsIn(gym.kwargs + gym.wrappers)},
      {"path", *gym.path},
      {"omit", gym.omit},
      {"identity", identity ? json(*identity) : json()},
      {"module", HasModule(config)},
      {"takes_over", !ReliesOnWrappers(config, trained)},
      {"trained", !config.observed_as.empty() ? json::parse(config.observed_as)
                                              : (trained ? trained->observations() : json())},
      {"shifts", config.learn.normalize.observations.value_or(!trained)},
      {"state", config.agents.state},
      {"team", config.agents.team ? json(*config.agents.team) : json()},
      {"teams", AgentsByTeam(config)},
      {"hindsight", config.learn.replay.hindsight != Hindsight::kNone},
      {"stays_in_python", WhyInPython(config)},
      {"teacher", TeacherOf(config)},
      // A run that has begun may no longer have its teacher, and need not.
      {"tries_teacher", !config.learn.demonstrations.steps || config.only_checks},
      {"gpu", MayStepOnGpu(config)},
      {"checks", config.only_checks}};
  PythonWorker::Launch launch{.archive = GymWorkerArchive(),
                              .name = "hogpen-gym",
                              .subject = TitleOf(config.env),
                              .deadlines = config.deadlines};
  const json facts = ProbeInSomePython(config, Dump(setup), launch);
  const json& spaces = facts["spaces"];
  json observations = spaces["observations"];
  if (setup["takes_over"].get<bool>()) observations["unwrapped"] = facts["normalized"];
  json actions = spaces["actions"];
  // Padding makes a mask too, which a policy can supply by itself.
  if (actions.contains("padded") && !facts["masks"].is_null() && !facts["masks"]["places"].empty())
    actions["masked"] = true;
  if (const auto keys = AutoCriticKeys(facts, trained); !gym.critic_only && !keys.empty())
    gym.critic_only = keys;
  EnvironmentKind kind{
      .observations = HiddenFromPolicy(AsModelsSeeIt(observations, config), config),
      .actions = Space(Dump(actions)),
      .has_masks = !facts["masks"].is_null(),
      .notes = NotesOn(facts, config),
      .agent_names = facts["agents"],
      .sits_out = facts["sits_out"],
      .takes_turns = facts["takes_turns"]};
  TakeOverNormalizing(facts["normalized"], config, kind.notes);
  config.agents.identity = facts["identity"].get<bool>();
  if (!gym.episodic_life) gym.episodic_life = facts["is_emulator"].get<bool>();
  if (*gym.episodic_life && !facts["reports_lives"].get<bool>()) {
    config.Refuse("gym.episodic_life",
                  config.env + " has no \"lives\" in its info; use gym.episodic_life=auto");
  }
  setup.update({{"spaces", spaces},
                {"cache", CacheFolder("simulators")},
                {"stepper", facts["stepper"]},
                {"arrays", facts["arrays"]},
                {"agents", kind.agents()},
                {"masks", facts["masks"]},
                {"has_masks", kind.has_masks},
                {"is_emulator", facts["is_emulator"]},
                {"episodic_life", *gym.episodic_life}});
  if (const json& rate = facts["steps_per_second"]; rate.is_number()) kind.steps_per_second = rate;
  if (const json& goal = facts["solved_at"]; goal.is_number()) kind.solved_at = goal;
  if (const json& limit = facts["time_limit"]; limit.is_number()) kind.time_limit = limit;
  kind.stacks_frames = facts["stacks_frames"];
  kind.has_goals = setup["hindsight"];
  kind.emulated = facts["is_emulator"];
  if (const json& arrays = facts["arrays"]; !arrays.is_null() && arrays["gpu"].is_number())
    kind.gpu = arrays["gpu"];
  kind.faint_images = facts["faint_images"];
  kind.recorded_steps = facts["recorded_steps"];
  const GymRecipe recipe{launch, Dump(setup), kind, facts["alone"].is_string()};
  if (const json compiled = facts.value("compiled", json()); !compiled.is_null()) {
    StepNatively(compiled, launch, setup, kind);
  } else {
    kind.recipe = std::make_shared<const GymRecipe>(recipe);
    kind.make = [recipe](const VectorSpec& spec) { return MakeGymVector({{recipe, spec}}); };
  }
  if (setup["teacher"].is_null()) return kind;
  kind.make_taught = [recipe](const VectorSpec& spec, int64_t all) {
    GymRecipe taught = recipe;
    json own = json::parse(recipe.setup);
    own["taught_envs"] = all;
    taught.setup = Dump(own);
    return MakeGymVector({{taught, spec}});
  };
  return kind;
}

}  // namespace hogpen
