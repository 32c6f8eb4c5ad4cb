// The hogpen command: reads the arguments and turns outcomes into exit statuses.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <span>
#include <sstream>
#include <string_view>

#include "cli/commands.h"
#include "cli/compare.h"
#include "cli/console.h"
#include "cli/doctor.h"
#include "cli/eval.h"
#include "cli/init.h"
#include "cli/launch.h"
#include "common/clock.h"
#include "common/credentials.h"
#include "common/error.h"
#include "common/files/input_file.h"
#include "common/suggestion.h"
#include "common/version.h"
#include "engines/registry.h"
#include "engines/torch_wheel.h"
#include "keys/config_types.h"
#include "sweep/tuner.h"

namespace hogpen {
namespace {

// Has a flag take what a key takes. Throws UsageError.
std::function<std::string(std::string)> AsSeconds(const std::string& flag, double low,
                                                  double high) {
  return [flag, type = Seconds(low, high)](const std::string& text) {
    return type.write(type.read(YamlValue::ParseArgument(text, "the command line", flag)));
  };
}

// Any user of the machine can read a command line, so credentials are better given in a file.
void AddOverridesFile(CLI::App& command, std::vector<std::string>& overrides) {
  const auto read = [&overrides](const std::string& file) {
    std::istringstream lines(ReadText(file));
    for (std::string line; std::getline(lines, line);) {
      if (line.find_first_not_of(" \t\r") != std::string::npos) overrides.push_back(line);
    }
  };
  command.add_option_function<std::string>("--overrides", read, "More overrides, one on each line")
      ->type_name("FILE");
}

// From what `ps` shows.
void EraseCredentials(std::span<char*> words) {
  for (char* const word : words) {
    const std::string_view text = word;
    const size_t equals = text.find('=');
    if (equals == std::string_view::npos || WithoutCredentials(text) == text) continue;
    std::fill(word + equals + 1, word + text.size(), '*');
  }
}

CLI::App* AddConfigCommand(CLI::App& app, const char* name, const char* help,
                           ConfigArguments& arguments) {
  CLI::App* command = app.add_subcommand(name, help);
  command->add_option("CONFIG", arguments.file, "A YAML file, such as one from hogpen init")
      ->required()
      ->type_name("");
  command->add_option("OVERRIDE", arguments.overrides, "key.path=value, such as actors.count=4")
      ->type_name("");
  AddOverridesFile(*command, arguments.overrides);
  command->footer("\"hogpen keys\" lists every key.");
  return command;
}

CLI::App* AddEvalCommand(CLI::App& app, EvalArguments& arguments) {
  CLI::App* eval = app.add_subcommand("eval", "Score a saved run, and record an episode");
  eval->add_option("DIR", arguments.folder, "The run's folder")->required()->type_name("");
  eval->add_option("OVERRIDE", arguments.overrides, "key.path=value, such as device=cpu")
      ->type_name("");
  AddOverridesFile(*eval, arguments.overrides);
  CLI::Option* best = eval->add_flag("--best", arguments.best, "Use DIR/best.safetensors");
  eval->add_option("--weights", arguments.weights, "Use these weights, such as a checkpoint")
      ->type_name("FILE")
      ->excludes(best);
  eval->add_option("--episodes", arguments.episodes, "Default: the run's eval.final_episodes")
      ->type_name("N");
  eval->add_option("--seed", arguments.seed, "Decides the episodes (default: the run's seed)")
      ->type_name("N");
  eval->add_flag("--json", arguments.json, "Print one JSON object, with every episode's return");
  eval->add_flag("--sample", arguments.sample, "Draw actions from the policy, as training does");
  CLI::Option* video =
      eval->add_option("--video", arguments.video, "Record the first episode, as .mp4 or .gif")
          ->type_name("FILE");
  eval->add_option("--gif", arguments.gif, "Record it as a GIF")
      ->type_name("FILE")
      ->excludes(video);
  return eval;
}

void RefuseUnknownCommand(CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (word.starts_with('-') || std::ranges::count(names, word) > 0) return;
  throw UsageError("unknown command " + Quoted(word) + "; " + Suggest(word, names));
}

int Main(int argc, char** argv) {
  RunArguments running{.launched_at = Now()};
  // A file that outgrows its limit is then an error to report, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  // `bazel run` starts the program in a folder of its own.
  if (const char* caller = std::getenv("BUILD_WORKING_DIRECTORY"); caller && chdir(caller) != 0) {
    throw UsageError(WithErrno(std::string("cannot enter ") + caller));
  }

  CLI::App app("Reinforcement learning with many actors and one shared model.", "hogpen");
  app.require_subcommand(1);
  app.set_version_flag("--version",
                       std::string("hogpen ") + Version() +
                           (TorchVersion().empty() ? ", without PyTorch" : ", for PyTorch ") +
                           TorchVersion() + (BuiltWithCuda() ? ", with CUDA" : ", without CUDA"));
  app.footer(
      "Exit status: 0 done, 1 the run failed, 2 bad usage or configuration, 128 + signal "
      "after an interrupted run.");
  ConfigArguments config;
  std::string folder;
  bool trace = false;
  bool markdown = false;
  InitArguments starting;
  CLI::App* init =
      app.add_subcommand("init", "Write a configuration to start from, or list the shipped ones");
  init->add_option("NAME", starting.name,
                   "A shipped one such as catch, or an environment such as gym:Acrobot-v1")
      ->type_name("");
  init->add_option("FILE", starting.file, "Where to (default: NAME.yaml)")->type_name("");
  CLI::App* run = AddConfigCommand(app, "run", "Run a configuration and write its folder", config);
  run->add_option("--out", folder, "The run's folder (default: runs/<config>-<time>)")
      ->type_name("DIR");
  run->add_flag("--trace", trace, "Write trace.json.gz, which Perfetto opens (see the trace keys)");
  run->add_flag("--resume", running.resume,
                "Go on from the newest checkpoint in the folder, if it has a run");
  run->add_flag_callback("--no-report", [&] { running.report = false; }, "Write no report.html");
  run->add_flag_callback(
      "--no-progress", [&] { running.progress = false; }, "Show only the settings and the summary");
  // For the Python package, so they are in no group that help shows.
  run->add_option("--caller-socket", running.caller.socket)->group("");
  run->add_flag("--caller-calls", running.caller.calls)->group("");
  run->add_option("--caller-batch", running.caller.batch)->group("");
  run->add_option("--caller-info", running.caller.info)->group("")->allow_extra_args(false);
  std::string list;
  run->add_option("--caller-runs", list)->group("");
  EvalArguments evaluating;
  CLI::App* eval = AddEvalCommand(app, evaluating);
  CLI::App* sweep = AddConfigCommand(
      app, "sweep", "Measure every point of a configuration's sweep section", config);
  sweep
      ->add_option("--out", folder,
                   "The sweep's folder, in which it resumes (default: runs/<config>-<time>)")
      ->type_name("DIR");
  CLI::App* search = AddConfigCommand(
      app, "search", "Search a configuration's hyperparameters, and write best.yaml", config);
  search
      ->add_option("--out", folder,
                   "The search's folder, in which it resumes (default: runs/<config>-<time>)")
      ->type_name("DIR");
  TuneSettings tuning;
  CLI::App* tune = AddConfigCommand(
      app, "tune", "Find the fastest way to run a configuration here, and write best.yaml", config);
  tune->add_option("--out", folder, "The folder for the results (default: runs/<config>-<time>)")
      ->type_name("DIR");
  tune->add_option("--seconds", tuning.seconds, "The time budget, such as 90 or 5m (default: 60)")
      ->transform(AsSeconds("--seconds", 1, 1e6))
      ->type_name("TIME");
  tune->add_flag("--allow-learning-changes", tuning.may_change_learning,
                 "Also tune the settings that affect what is learned");
  CompareArguments comparing;
  CLI::App* compare =
      app.add_subcommand("compare", "Say which differences between two sweeps or runs are real");
  compare->add_option("BEFORE", comparing.before, "A sweep's or a run's folder")->required();
  compare->add_option("AFTER", comparing.after, "Another, with the same points")->required();
  compare
      ->add_option("--threshold", comparing.threshold_percent,
                   "The smallest change that matters, in percent (default: 5)")
      ->check(CLI::Range(0.0, 100.0));
  compare->add_flag("--fail-on-regression", comparing.fail_on_regression,
                    "Exit with status 1 if AFTER is slower");
  CLI::App* doctor = app.add_subcommand("doctor", "Describe and measure this machine, with advice");
  CLI::App* report = app.add_subcommand(
      "report", "Draw the learning curves of several runs, or write a folder's report.html again");
  std::vector<std::string> reported;
  report
      ->add_option("DIR", reported,
                   "A run's, a sweep's or a search's folder, or one with runs in it")
      ->required()
      ->type_name("");
  report
      ->add_option("--out", folder,
                   "The curves, with seeds grouped: a page (.html) or a figure (.pdf, .svg, .png)")
      ->type_name("FILE");
  bool groups = false;
  report->add_flag("--caller-groups", groups)->group("");
  CLI::App* check = AddConfigCommand(
      app, "check", "Validate a configuration and print it as resolved for this machine", config);
  bool inputs = false;
  check->add_flag("--inputs", inputs, "Print some inputs of the model instead, as JSON");
  app.add_subcommand("keys", "List every configuration key with its default and meaning")
      ->add_flag("--markdown", markdown, "As a Markdown table");
  CLI::App* schema =
      app.add_subcommand("schema", "Print the configuration's JSON Schema, for editors");

  if (argc == 1) {
    std::cerr << app.help();
    return kExitUsage;
  }
  RefuseUnknownCommand(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ExtrasError& error) {
    throw UsageError(std::string(error.what()) +
                     "; a key is set without dashes, as in seed=3; see hogpen --help");
  } catch (const CLI::ParseError& error) {
    throw UsageError(std::string(error.what()) + "; see hogpen --help");
  }
  EraseCredentials({argv, static_cast<size_t>(argc)});
  if (trace) config.overrides.emplace_back("trace.enabled=true");
  if (init->parsed()) return InitCommand(starting);
  if (schema->parsed()) return SchemaCommand();
  if (!list.empty()) return LaunchCommand(config, list, running.resume);
  if (run->parsed()) return RunCommand(config, folder, running);
  if (eval->parsed()) return EvalCommand(evaluating);
  if (sweep->parsed()) return SweepCommand(config, folder);
  if (search->parsed()) return SearchCommand(config, folder);
  if (tune->parsed()) return TuneCommand(config, tuning, folder);
  if (compare->parsed()) return CompareCommand(comparing);
  if (doctor->parsed()) return DoctorCommand();
  if (groups) return GroupsCommand(reported);
  if (report->parsed()) return ReportCommand(reported, folder);
  if (check->parsed()) return inputs ? InputsCommand(config) : CheckCommand(config);
  return KeysCommand(markdown);
}

}  // namespace
}  // namespace hogpen

int main(int argc, char** argv) {
  int status = hogpen::kExitFailed;
  try {
    status = hogpen::Main(argc, argv);
  } catch (const hogpen::UsageError& error) {
    hogpen::PrintError(error.what());
    status = hogpen::kExitUsage;
  } catch (const std::exception& error) {
    hogpen::PrintError(error.what());
  }
  std::fflush(nullptr);
  // A failed or interrupted run may leave a stuck thread, under which libraries must not be torn
  // down.
  if (status == hogpen::kExitFailed || status > 128) _exit(status);
  return status;
}
