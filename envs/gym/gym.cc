#include "envs/gym/gym.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "common/config/pickled_env.h"
#include "common/credentials.h"
#include "common/worker/python_choice.h"
#include "envs/gym/gym_vector.h"

namespace hogpen {

std::string_view GymWorkerArchive();  // Generated from worker/.

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::string Dump(const json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
}

std::vector<std::string> ImportFolders(const Config& config) {
  const std::vector<std::string> given = config.gym.path.value_or(
      std::vector<std::string>{".", fs::absolute(config.source).parent_path()});
  std::vector<std::string> folders;
  for (const std::string& each : given) {
    std::string folder = config.Locate(each);
    if (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
    if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  }
  return folders;
}

// What worker/main.py's probe says. It takes most of a second, and a sweep asks for every point.
json Probe(const PythonWorker::Launch& launch, const std::string& setup) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, json> answers;
  const std::scoped_lock lock(mutex);
  json& answer = answers[{launch.python, setup}];
  if (answer.is_null()) {
    PythonWorker worker(launch, setup, MemoryFile(""));
    worker.Finish();
    answer = json::parse(worker.reply());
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
          "{0} lacks a package that it needs; run `{0} -m pip install {1}`, or set HOGPEN_PYTHON "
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

}  // namespace

EnvironmentKind FindGymEnvironment(Config& config) {
  const size_t colon = config.env.find(':');
  const std::string family = LowerCase(config.env.substr(0, colon));
  const std::string id = config.env.substr(colon + 1);
  if (id.empty()) {
    config.Refuse(
        "env", family == "pettingzoo"
                   ? "a module must follow \"pettingzoo:\", as in pettingzoo:mpe2.simple_spread_v4"
                   : fmt::format("an ID must follow \"{0}:\", as in {0}:CartPole-v1", family));
  }
  GymSettings& gym = config.gym;
  gym.path = ImportFolders(config);
  const std::optional<fs::path> pickle = PickleOf(config.env);
  if (pickle) config.env = "gym:" + config.Locate(*pickle);
  json setup = {{"family", family},
                {"id", pickle ? config.env.substr(4) : id},
                {"pickled", pickle.has_value()},
                {"kwargs", gym.kwargs},
                {"wrappers", gym.wrappers},
                {"credentials", CredentialsIn(gym.kwargs + gym.wrappers)},
                {"path", *gym.path},
                {"omit", gym.omit},
                {"identity", config.agents.identity ? json(*config.agents.identity) : json()},
                {"state", config.agents.state}};
  PythonWorker::Launch launch{.archive = GymWorkerArchive(),
                              .name = "hogpen-gym",
                              .subject = TitleOf(config.env),
                              .deadlines = config.deadlines};
  const json facts = ProbeInSomePython(config, Dump(setup), launch);
  const json& spaces = facts["spaces"];
  EnvironmentKind kind{.observations = AsModelsSeeIt(spaces["observations"], config),
                       .actions = Space(Dump(spaces["actions"])),
                       .has_masks = !facts["masks"].is_null(),
                       .notes = facts["notes"],
                       .agent_names = facts["agents"],
                       .sits_out = facts["sits_out"],
                       .takes_turns = facts["takes_turns"],
                       .needs_masks = facts["needs_masks"]};
  config.agents.identity = facts["identity"].get<bool>();
  if (!gym.episodic_life) gym.episodic_life = facts["episodic_life"].get<bool>();
  if (*gym.episodic_life && !facts["reports_lives"].get<bool>()) {
    config.Refuse("gym.episodic_life",
                  config.env + " has no \"lives\" in its info; use gym.episodic_life=auto");
  }
  setup.update({{"spaces", spaces},
                {"stepper", facts["stepper"]},
                {"arrays", facts["arrays"]},
                {"agents", kind.agents()},
                {"masks", facts["masks"]},
                {"episodic_life", *gym.episodic_life}});
  kind.make = [recipe = GymRecipe{launch, Dump(setup), kind}](const VectorSpec& spec) {
    return MakeGymVector(recipe, spec);
  };
  if (const json& rate = facts["steps_per_second"]; rate.is_number()) kind.steps_per_second = rate;
  if (const json& goal = facts["solved_at"]; goal.is_number()) kind.solved_at = goal;
  kind.stacks_frames = facts["stacks_frames"];
  if (const json& arrays = facts["arrays"]; !arrays.is_null() && arrays["gpu"].is_number())
    kind.gpu = arrays["gpu"];
  return kind;
}

}  // namespace hogpen
