#include "cli/commands.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <string_view>

#include "algorithms/registry.h"
#include "cli/console.h"
#include "cli/population_console.h"
#include "cli/search_console.h"
#include "cli/sweep_console.h"
#include "cli/terminal.h"
#include "cli/tune_console.h"
#include "common/config/yaml_value.h"
#include "common/credentials.h"
#include "common/error.h"
#include "common/files/folder_lock.h"
#include "common/suggestion.h"
#include "engines/registry.h"
#include "keys/config_reader.h"
#include "keys/config_schema.h"
#include "keys/config_writer.h"
#include "learner/learner.h"
#include "learner/planning/example_inputs.h"
#include "learner/planning/initial_model.h"
#include "learner/planning/resolve.h"
#include "learner/ranks/agreement.h"
#include "learner/saving/resume.h"
#include "learner/saving/run_files.h"
#include "learner/teams/resolve_teams.h"
#include "sweep/report/figure.h"
#include "sweep/report/report.h"
#include "sweep/search/search.h"
#include "sweep/search/study.h"
#include "sweep/summary.h"
#include "sweep/sweep.h"
#include "sweep/sweep_folder.h"
#include "sweep/sweep_plan.h"
#include "sweep/tuner.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

// runs/<config>-<time>, with a number added if runs start within the same second.
fs::path NewFolder(const fs::path& config_file) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  const std::string base =
      fmt::format("runs/{}-{:%Y%m%d-%H%M%S}", config_file.stem().string(), local);
  for (int number = 1;; ++number) {
    fs::path path = number == 1 ? base : fmt::format("{}-{}", base, number);
    // RunFolder explains an error.
    if (std::error_code error; fs::create_directories(path, error) || error) return path;
  }
}

fs::path FolderOf(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

fs::path FolderOfRun(const fs::path& config_file) {
  fs::path folder = FolderOf(config_file);
  if (config_file.filename() == kConfigFile && fs::exists(folder / kMetricsFile)) return folder;
  throw UsageError("--resume needs the run's folder: add --out DIR, or give DIR/config.yaml");
}

int Print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw RunError(WithErrno("cannot write to standard output"));
  }
  return 0;
}

// The results are saved by now, so a page that cannot be written does not change the exit status.
void TryReport(const fs::path& folder) {
  try {
    WriteReport(folder, folder / kReportFile);
    WriteRow("report", (folder / kReportFile).string());
  } catch (const std::exception& error) {
    WriteRow("report", std::string("none: ") + error.what());
  }
}

// Loads the engine as a run would. On the CPU it also has LibTorch try the model, which planning
// does not. A GPU is left alone, as it may be in use.
void CheckEngine(const Plan& plan) {
  const Config& config = plan.config;
  const EngineFactory make_engine = LoadEngine(*config.engine, config.device->gpu);
  if (config.engine != EngineKind::kTorch || config.device->gpu) return;
  const SharedModel model = InitialModel(plan);
  make_engine({.model = &model, .precision = *config.precision})->MakePredictor({});
}

// What is "auto" stays so, as each point resolves it in its own way.
int CheckSweep(const ConfigFile& file) {
  const auto [planned, configs, shares_gpu] = PlanSweep(file.config, file.sweep);
  for (const std::optional<Config>& config : configs) {
    if (config) LoadEngine(*config->engine, config->device->gpu);
  }
  std::string text = fmt::format("# sweep points: {}\n", planned.points.size());
  if (const std::string unequal = DescribeUnequalWork(planned); !unequal.empty()) {
    text += "# " + unequal + "\n";
  }
  for (const PointResult& point : planned.points) {
    if (point.skipped.empty()) continue;
    text += fmt::format("# skipped {}: {}\n", Label(point, planned.label_keys), point.skipped);
  }
  return Print(WithoutCredentials(text + ToYaml(file.config, file.sweep)));
}

// Null for a run of one rank. Plans anew if the ranks turn out to have cores of their own.
std::shared_ptr<RankGroup> JoinRanks(Config config, Plan& plan) {
  const Rank rank = config.rank;
  if (rank.count == 1) return nullptr;
  if (rank.index == 0) {
    WriteRow("ranks", fmt::format("waiting for {}, as WORLD_SIZE says", rank.count));
  }
  auto group = std::make_shared<RankGroup>(plan.config, plan.architecture.flat_size());
  config.rank = FindSharers(*group);
  if (config.rank.sharing_count != rank.sharing_count) plan = Resolve(config);
  RequireSameSettings(*group, plan);
  return group;
}

// Sweeps start runs of their own, which are no ranks of a job that started the sweep.
void LeaveJob() { unsetenv("WORLD_SIZE"); }

}  // namespace

int RunCommand(const ConfigArguments& arguments, const std::string& folder,
               const RunArguments& run) {
  Config config = ReadConfig(arguments.file, arguments.overrides);
  config.rank = RankFromEnvironment();
  config.caller = run.caller;
  if (config.agents.team) {
    config.Refuse("agents.team",
                  "a team trains only with the others; run the configuration without agents.team, "
                  "or resume the folder above teams/");
  }
  if (run.resume)
    PrepareToResume(folder.empty() ? FolderOf(arguments.file) : fs::path(folder), config);
  Plan plan = Resolve(config);
  // A reader of the progress that goes away must not take the run with it.
  std::signal(SIGPIPE, SIG_IGN);
  const std::shared_ptr<RankGroup> ranks = JoinRanks(config, plan);
  const char* const relaunches = std::getenv("TORCHELASTIC_MAX_RESTARTS");
  if (relaunches != nullptr && std::string_view(relaunches) != "0" && !run.resume) {
    plan.notes.emplace_back(
        "torchrun's restarts go on from a checkpoint only with --out and --resume");
  }
  const bool first = config.rank.index == 0;
  fs::path path = folder;
  const bool finished = FirstRankDecides(ranks.get(), [&] {
    if (path.empty()) path = run.resume ? FolderOfRun(arguments.file) : NewFolder(arguments.file);
    return run.resume && HasFinished(path, KeptConfig(plan));
  });
  if (finished) {
    if (!first) return 0;
    return Print(path.string() + " has finished already; to train on, change its stop keys\n");
  }
  Console console(plan, path, run.progress);
  // The thread that writes also supervises, and after an interrupt it has to be quick.
  DropStalledOutput(true);
  const RunResult result = Run(plan, path, console, {run.resume, run.launched_at, ranks});
  DropStalledOutput(result.status == RunStatus::kInterrupted);
  console.Summarise(result);
  if (first && run.report) TryReport(path);
  if (result.status == RunStatus::kFailed) return kExitFailed;
  return result.status == RunStatus::kInterrupted ? 128 + result.signal : 0;
}

int SweepCommand(const ConfigArguments& arguments, const std::string& folder) {
  LeaveJob();
  const ConfigFile file = ReadConfigFile(arguments.file, arguments.overrides);
  if (!folder.empty()) AwaitFolder(folder, "sweep");
  const SweepPlan plan = PlanSweep(file.config, file.sweep, HeldConfigs(folder));
  std::signal(SIGPIPE, SIG_IGN);
  const fs::path path = folder.empty() ? NewFolder(arguments.file) : fs::path(folder);
  SweepConsole console(path);
  const SweepOutcome outcome = RunSweep(plan, path, console);
  console.Summarise(outcome);
  TryReport(path);
  if (outcome.signal != 0) return 128 + outcome.signal;
  for (const PointSummary& point : Summarise(outcome.results)) {
    if (point.steps_per_second) return 0;
  }
  throw RunError("every run of this sweep failed");
}

int TuneCommand(const ConfigArguments& arguments, const TuneSettings& settings,
                const std::string& folder) {
  LeaveJob();
  const Config config = ReadConfig(arguments.file, arguments.overrides);
  Resolve(config);  // A configuration that cannot run gets no folder.
  std::signal(SIGPIPE, SIG_IGN);
  const fs::path path = folder.empty() ? NewFolder(arguments.file) : fs::path(folder);
  WriteRow("tune", fmt::format("{}, for up to {}\n", config.source, Duration(settings.seconds)));
  const TuneOutcome outcome = Tune(config, settings, path, ShowTrial);
  SummariseTuning(outcome, path);
  TryReport(path);
  return outcome.signal == 0 ? 0 : 128 + outcome.signal;
}

int SearchCommand(const ConfigArguments& arguments, const std::string& folder) {
  LeaveJob();
  if (!folder.empty()) AwaitFolder(folder, "search");
  const SearchPlan plan(ReadConfigFile(arguments.file, arguments.overrides), FirstTrialOf(folder));
  std::signal(SIGPIPE, SIG_IGN);
  const fs::path path = folder.empty() ? NewFolder(arguments.file) : fs::path(folder);
  if (plan.settings().population) {
    AnnouncePopulation(plan);
    const PopulationOutcome outcome =
        TrainPopulation(plan, path, [&](const auto& rounds) { ShowRound(plan, rounds); });
    SummarisePopulation(outcome, path);
    if (outcome.signal != 0) return 128 + outcome.signal;
    TryReport(path);
    return 0;
  }
  SearchConsole console(plan);
  const SearchOutcome outcome = RunSearch(plan, path, console);
  SummariseSearch(outcome, path);
  TryReport(path);
  return outcome.signal == 0 ? 0 : 128 + outcome.signal;
}

int ReportCommand(const std::vector<std::string>& folders, const std::string& page) {
  if (page.empty() && folders.size() > 1)
    throw UsageError("a page of several folders needs a name; add --out FILE.html");
  const fs::path file = page.empty() ? fs::path(folders[0]) / kReportFile : fs::path(page);
  // So that no slip can replace a file of a run.
  const std::string kind = LowerCase(file.extension());
  const std::vector<fs::path> all(folders.begin(), folders.end());
  if (kind == ".html" || kind == ".htm") {
    page.empty() ? WriteReport(folders[0], file) : WriteCurvesReport(all, file);
  } else if (kind == ".pdf" || kind == ".svg" || kind == ".png") {
    WriteFigure(all, file);
  } else {
    throw UsageError("--out needs a name that ends in .html, .pdf, .svg or .png, not " +
                     Quoted(page));
  }
  return Print(file.string() + "\n");
}

int GroupsCommand(const std::vector<std::string>& folders) {
  return Print(ListRuns({folders.begin(), folders.end()}) + "\n");
}

int InputsCommand(const ConfigArguments& arguments) {
  const Config config = ConfigOfTeam(ReadConfig(arguments.file, arguments.overrides));
  if (config.agents.has_teams()) {
    nlohmann::json json = {{"format", 1}};
    for (const TeamSettings& team : config.agents.policies) json["frozen"][team.name] = team.frozen;
    return Print("\n" + json.dump() + "\n");
  }
  const ExampleInputs inputs(config);
  const Distribution& policy = inputs.interface.actions.distribution();
  const InputSpec& input = inputs.interface.observations.input();
  nlohmann::json json = nlohmann::json::parse(inputs.interface.json);
  json.update({{"format", 1},
               {"shape", input.shape},
               {"parts", nlohmann::json::array()},
               {"rows", inputs.rows},
               {"info", inputs.info},
               {"replays", Replays(config)},
               {"choices", policy.choices},
               {"logits", policy.logits},
               {"continuous", policy.continuous}});
  for (const Head& head : AlgorithmOf(config.learn).heads(policy))
    json["heads"].push_back(head.outputs);
  for (const InputPart& part : input.parts) json["parts"].push_back(part.shape);
  // On a line of its own, whatever a plugin has printed.
  return Print("\n" + json.dump() + "\n");
}

int CheckCommand(const ConfigArguments& arguments) {
  const ConfigFile file = ReadConfigFile(arguments.file, arguments.overrides);
  if (!file.search.axes.empty()) {
    const SearchPlan search(file, std::nullopt);
    if (!file.search.population) const Study study(search, search.EmptyResults());
  }
  if (!file.sweep.place.empty()) return CheckSweep(file);
  Config config = ConfigOfTeam(file.config);
  config.rank = RankFromEnvironment();
  config.only_checks = true;
  const Plan plan = Resolve(config);
  if (config.rank.count > 1) RankGroup::Check(plan.config);
  if (plan.teams.empty()) CheckEngine(plan);
  for (const Plan& team : plan.teams) CheckEngine(team);
  std::string text;
  for (const auto& [part, where] : plan.Path()) text += fmt::format("# {}: {}\n", part, where);
  for (const std::string& note : plan.notes) text += "# " + note + "\n";
  if (plan.teams.empty()) return Print(WithoutCredentials(text + ToYaml(plan.config)));
  text += "# add agents.team=NAME to see every value of one team\n";
  return Print(WithoutCredentials(text + GivenAsYaml(plan.config)));
}

int SchemaCommand() { return Print(KeysAsJsonSchema()); }

int KeysCommand(bool markdown) {
  return Print(markdown
                   ? KeysAsMarkdown() + "\n" + SweepKeysAsMarkdown() + "\n" + SearchKeysAsMarkdown()
                   : KeysAsText());
}

}  // namespace hogpen
