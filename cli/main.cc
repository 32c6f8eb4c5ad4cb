// The hogpen command: reads the arguments and turns outcomes into exit statuses.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "cli/commands.h"
#include "cli/console.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/suggestion.h"

namespace hogpen {
namespace {

CLI::App* AddConfigCommand(CLI::App& app, const char* name, const char* help,
                           ConfigArguments& arguments) {
  CLI::App* command = app.add_subcommand(name, help);
  command->add_option("CONFIG", arguments.file, "A YAML file, such as configs/catch.yaml")
      ->required()
      ->type_name("");
  command->add_option("OVERRIDE", arguments.overrides, "key.path=value, such as actors.count=4")
      ->type_name("");
  command->footer("\"hogpen keys\" lists every key.");
  return command;
}

void RefuseUnknownCommand(CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (word.starts_with('-') || std::ranges::count(names, word) > 0) return;
  throw UsageError("unknown command " + Quoted(word) + "; " + Suggest(word, names));
}

int Main(int argc, char** argv) {
  const double launched_at = Now();
  // `bazel run` starts the program in a folder of its own.
  if (const char* caller = std::getenv("BUILD_WORKING_DIRECTORY"); caller && chdir(caller) != 0) {
    throw UsageError(WithErrno(std::string("cannot enter ") + caller));
  }

  CLI::App app("Reinforcement learning with many actors and one shared model.", "hogpen");
  app.require_subcommand(1);
  app.footer(
      "Exit status: 0 done, 1 the run failed, 2 bad usage or configuration, 128 + signal "
      "after an interrupted run.");
  ConfigArguments config;
  std::string folder;
  bool trace = false;
  bool markdown = false;
  CLI::App* run = AddConfigCommand(app, "run", "Run a configuration and write its folder", config);
  run->add_option("--out", folder, "The run's folder (default: runs/<config>-<time>)")
      ->type_name("DIR");
  run->add_flag("--trace", trace, "Write trace.json.gz, which Perfetto opens (see the trace keys)");
  CLI::App* sweep = AddConfigCommand(
      app, "sweep", "Measure every point of a configuration's sweep section", config);
  sweep
      ->add_option("--out", folder,
                   "The sweep's folder, in which it resumes (default: runs/<config>-<time>)")
      ->type_name("DIR");
  CLI::App* check = AddConfigCommand(
      app, "check", "Validate a configuration and print it as resolved for this machine", config);
  app.add_subcommand("keys", "List every configuration key with its default and meaning")
      ->add_flag("--markdown", markdown, "As a Markdown table");

  if (argc == 1) {
    std::cerr << app.help();
    return kExitUsage;
  }
  RefuseUnknownCommand(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(std::string(error.what()) + "; see hogpen --help");
  }
  if (trace) config.overrides.emplace_back("trace.enabled=true");
  if (run->parsed()) return RunCommand(config, folder, launched_at);
  if (sweep->parsed()) return SweepCommand(config, folder);
  if (check->parsed()) return CheckCommand(config);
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
  // A failed run may leave a stuck thread, under which libraries must not be torn down.
  if (status == hogpen::kExitFailed) _exit(status);
  return status;
}
