#include "cli/commands.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <filesystem>

#include "cli/console.h"
#include "common/config_reader.h"
#include "common/config_writer.h"
#include "common/error.h"
#include "learner/learner.h"
#include "learner/resolve.h"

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

int Print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw RunError(WithErrno("cannot write to standard output"));
  }
  return 0;
}

}  // namespace

int RunCommand(const ConfigArguments& arguments, const std::string& folder, double launched_at) {
  const Plan plan = Resolve(ReadConfig(arguments.file, arguments.overrides));
  // A reader of the progress that goes away must not take the run with it.
  std::signal(SIGPIPE, SIG_IGN);
  const fs::path path = folder.empty() ? NewFolder(arguments.file) : fs::path(folder);
  Console console(plan, path);
  const RunResult result = Run(plan, path, console, launched_at);
  console.Summarise(result);
  if (result.status == RunStatus::kFailed) return kExitFailed;
  return result.status == RunStatus::kInterrupted ? 128 + result.signal : 0;
}

int CheckCommand(const ConfigArguments& arguments) {
  const Plan plan = Resolve(ReadConfig(arguments.file, arguments.overrides));
  std::string text;
  for (const std::string& note : plan.notes) text += "# " + note + "\n";
  return Print(text + ToYaml(plan.config));
}

int KeysCommand(bool markdown) { return Print(markdown ? KeysAsMarkdown() : KeysAsText()); }

}  // namespace hogpen
