#include "cli/launch.h"

#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/terminal.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/files/input_file.h"
#include "keys/config_reader.h"
#include "sweep/launch.h"

namespace hogpen {

int LaunchCommand(const ConfigArguments& arguments, const std::string& list, bool resume) {
  constexpr double kProgressSeconds = 0.2;
  std::vector<LaunchedRun> runs;
  for (const nlohmann::json& each : nlohmann::json::parse(ReadText(list))) {
    const std::string variant = each.at("overrides").dump();
    LaunchedRun run{each.at("folder").get<std::string>(), {}, variant};
    if (!runs.empty() && runs.back().variant == variant) {
      run.config = runs.back().config;
    } else {
      std::vector<std::string> overrides = arguments.overrides;
      for (const std::string own : each.at("overrides")) overrides.push_back(own);
      run.config = ReadConfig(arguments.file, overrides);
    }
    ApplySetting({"seed", each.at("seed").dump(), "seeds"}, run.config);
    runs.push_back(std::move(run));
  }
  std::signal(SIGPIPE, SIG_IGN);
  double shown_at = 0;
  const LaunchOutcome outcome = Launch(runs, resume, [&](int over) {
    if (Now() < shown_at + kProgressSeconds) return;
    shown_at = Now();
    Write(fmt::format("runs over: {}\n", over));
  });
  if (outcome.signal != 0) return 128 + outcome.signal;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (!outcome.errors[i].empty())
      throw RunError(fmt::format("{}: {}", runs[i].folder.string(), outcome.errors[i]));
  }
  return 0;
}

}  // namespace hogpen
