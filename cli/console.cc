#include "cli/console.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "algorithms/registry.h"
#include "cli/learning_summary.h"
#include "cli/terminal.h"
#include "common/config/config_names.h"
#include "common/config/pickled_env.h"
#include "learner/saving/run_files.h"
#include "learner/teams/resolve_teams.h"

namespace hogpen {
namespace {

constexpr double kRedrawSeconds = 0.2;
constexpr size_t kRedrawsPerWindow = 10;

std::string DescribeTask(const Config& config) {
  if (config.task == TaskKind::kBackprop) {
    return fmt::format("backprop, batch {}, {}", config.backprop.batch,
                       config.backprop.update ? "hogwild updates" : "no updates");
  }
  if (config.task == TaskKind::kInfer) {
    const char* transfer = config.infer.resident ? ", resident" : ", copied";
    return fmt::format("infer, batch {}, {} frames{}", config.infer.batch,
                       NameOf(config.infer.frames), config.device->gpu ? transfer : "");
  }
  const LearnSettings& learn = config.learn;
  return fmt::format("learn {}, {}, {} updates, {} at {:g}", TitleOf(config.env), *learn.algorithm,
                     AlgorithmOf(learn).replays ? "replayed" : NameOf(learn.update),
                     NameOf(learn.optimizer.kind), learn.learning_rate);
}

std::string DescribeModel(const Plan& plan) {
  const ModelSetting& setting = *plan.config.model;
  const Architecture& architecture = plan.architecture;
  std::string model = setting.file.empty() ? "layer list" : "graph";
  if (architecture.foreign() != nullptr)
    model = architecture.script() != nullptr ? "TorchScript" : "ATen calls";
  if (!setting.preset.empty()) model = setting.preset;
  if (!setting.file.empty()) model += " from " + setting.file;
  return fmt::format("{}, {} to {} outputs, {} parameters", model,
                     ToString(architecture.input().shape), architecture.head_outputs(),
                     Grouped(architecture.ParameterCount()));
}

std::string DescribeTeam(const Plan& team) {
  const Config& config = team.config;
  return fmt::format(
      "{}: {}, {}", *config.agents.team,
      IsFrozen(config) ? "frozen" : *config.learn.algorithm + " on " + NameOf(*config.device),
      DescribeModel(team));
}

std::string DescribeStop(const StopSettings& stop) {
  std::vector<std::string> limits;
  if (stop.mean_return) limits.push_back(fmt::format("mean return {:g}", *stop.mean_return));
  if (stop.steps) limits.push_back(Grouped(*stop.steps) + " steps");
  if (stop.seconds) limits.push_back(Duration(*stop.seconds));
  return fmt::format("{}", fmt::join(limits, " or "));
}

std::string OnRank(const Rank& rank) {
  return rank.count > 1 ? fmt::format(" on rank {}", rank.index) : "";
}

void WriteAveraging(const Rank& rank, const RanksResult& ranks) {
  if (rank.index == 0 && !ranks.carrier.empty()) WriteRow("gradients", ranks.carrier);
  if (!ranks.fingerprint) return;
  WriteRow(
      fmt::format("rank {}", rank.index),
      fmt::format("{} averagings of {:.1f} ms; the weights' fingerprint is {:016x}",
                  Grouped(ranks.averages),
                  1e3 * ranks.seconds / static_cast<double>(ranks.averages), *ranks.fingerprint));
}

}  // namespace

Console::Console(const Plan& plan, std::filesystem::path folder, bool progress)
    : plan_(plan),
      folder_(std::move(folder)),
      progress_(progress),
      terminal_(IsTerminal(stdout)),
      colour_(WantsColour(stdout)) {}

std::string Console::Styled(const char* style, const std::string& text) const {
  return Paint(colour_, style, text);
}

void Console::Starting(const Resumption& from) {
  recent_ = {{from.state.seconds, from.state.Sum()}};
  const Config& config = plan_.config;
  if (config.rank.index > 0) return;
  const DeviceSetting device = *config.device;
  if (plan_.teams.empty()) {
    WriteRow("task", DescribeTask(config));
    WriteRow("model", DescribeModel(plan_));
    if (config.weights) WriteRow("weights", *config.weights);
  } else {
    WriteRow("task", "learn " + TitleOf(config.env));
    for (const Plan& team : plan_.teams) WriteRow("team", DescribeTeam(team));
  }
  WriteRow("engine",
           fmt::format("{}, {}, on {} ({})", NameOf(*config.engine), NameOf(*config.precision),
                       NameOf(device),
                       device.gpu ? plan_.machine.gpus.at(device.index) : plan_.machine.cpu));
  for (const auto& [part, text] : plan_.Path()) WriteRow(part, text);
  WriteRow("actors",
           fmt::format(
               "{}{}, layout {}, seed {}", *config.actors.count,
               config.rank.count > 1 ? fmt::format(" on each of {} ranks", config.rank.count) : "",
               NameOf(*config.actors.layout), config.seed));
  WriteRow("stop", DescribeStop(config.stop));
  for (const std::string& note : plan_.notes) WriteRow("note", note);
  for (const std::string& note : from.notes) WriteRow("resume", note);
  Write("\n");
}

void Console::Restarted(const Restart& restart) {
  if (terminal_) Write(kClearLine);
  std::string cause = restart.cause;
  if (const size_t last = cause.rfind('\n');
      last != std::string::npos && !causes_.insert(cause).second) {
    cause = "failed as before: " + cause.substr(last + 1);
  }
  WriteRow("restart", Styled(kYellow, restart.name) + OnRank(plan_.config.rank) + " " + cause);
}

std::string Console::ProgressLine(const Sample& sample) const {
  const Interval interval(recent_.front(), sample);
  std::string line = fmt::format("{:>7}  {} steps  {}/s", Duration(sample.seconds),
                                 Grouped(sample.totals.steps), Rate(interval.steps_per_second));
  if (sample.recent) {
    line += fmt::format("  return {:.4g}  length {:.0f}", sample.recent->mean_return,
                        sample.recent->mean_length);
  }
  if (evaluation_) line += fmt::format("  eval {:.4g}", evaluation_->mean_return);

  const StopSettings& stop = plan_.config.stop;
  double left = stop.seconds ? *stop.seconds - sample.seconds : INFINITY;
  if (stop.steps && interval.steps_per_second > 0) {
    left = std::min(
        left, static_cast<double>(*stop.steps - sample.totals.steps) / interval.steps_per_second);
  }
  if (std::isfinite(left)) {
    line += fmt::format("  {}{} left", stop.mean_return ? "up to " : "", Duration(left));
  }
  return line;
}

void Console::Show(const std::string& line) const {
  // A line that wraps cannot be redrawn.
  Write(terminal_ ? kClearLine + line.substr(0, TerminalWidth() - 1) : line + "\n");
}

void Console::Progressed(const Sample& sample) {
  const double pause = terminal_ ? kRedrawSeconds : plan_.config.report_seconds;
  if (!progress_ || plan_.config.rank.index > 0 || sample.seconds < recent_.back().seconds + pause)
    return;
  Show(ProgressLine(sample));
  recent_.push_back(sample);
  if (recent_.size() > (terminal_ ? kRedrawsPerWindow : 1)) recent_.pop_front();
}

void Console::Finishing(const GamesProgress& progress, double seconds) {
  const double pause = terminal_ ? kRedrawSeconds : std::max(1.0, plan_.config.report_seconds);
  if (seconds < std::max(1.0, finishing_shown_at_ + (finishing_shown_at_ > 0 ? pause : 0))) return;
  finishing_shown_at_ = seconds;
  Show(fmt::format("final evaluation: {}; the run is saved, and Ctrl-C skips this",
                   DescribeGames(progress, plan_.config.eval.final_episodes)));
}

void Console::Summarise(const RunResult& result) {
  if (terminal_) Write(kClearLine);
  if (result.ranks) WriteAveraging(plan_.config.rank, *result.ranks);
  if (plan_.config.rank.index > 0) {
    if (result.status == RunStatus::kFailed) PrintError(result.reason);
    return;
  }
  if (!terminal_ && recent_.back().seconds > 0) Write("\n");
  if (plan_.config.task == TaskKind::kLearn) SummariseLearning(plan_, result);
  const std::string status = NameOf(result.status);
  if (result.status == RunStatus::kFailed) {
    WriteRow("status", Styled(kRed, status));
  } else if (result.status == RunStatus::kInterrupted) {
    WriteRow("status", Styled(kYellow, status) + " by " + result.reason);
  } else if (result.reason == kStoppedByCallback) {
    WriteRow("status", Styled(kGreen, status) + ", as the callback asked");
  } else {
    WriteRow("status", Styled(kGreen, status) + ", reached " + result.reason);
  }
  const Interval overall = result.Overall();
  WriteRow("steps", fmt::format("{} in {}, after {} of start-up", Grouped(result.end.totals.steps),
                                Duration(result.end.seconds), Duration(result.startup_seconds)));
  if (result.end.totals.steps > 0) {
    WriteRow("rate", Rate(overall.steps_per_second) + " steps/s with " + result.engine_description);
  }
  if (result.limit) {
    WriteRow("limit", fmt::format("{:.0f}% of the {:.0f} {}", 100 * result.limit->share(),
                                  result.limit->peak / 1e9,
                                  result.limit->bus ? "GB/s that the bus carries"
                                                    : "GFLOP/s that its cores can reach"));
  }
  if (result.bottleneck) {
    WriteRow("bound by", fmt::format("{} ({:.0f}%). {}", result.bottleneck->name,
                                     100 * result.bottleneck->share, result.bottleneck->advice));
  }
  if (result.latency) {
    WriteRow("latency", fmt::format("{} us median, {} us p99", Rate(result.latency->median * 1e6),
                                    Rate(result.latency->p99 * 1e6)));
  }
  if (overall.policy_lag && plan_.config.learn.update == UpdateMode::kSync) {
    WriteRow("updates", Grouped(result.end.totals.updates));
  } else if (overall.policy_lag) {
    WriteRow("updates", fmt::format("{}, policy lag {:.2f} on average and {} at most",
                                    Grouped(result.end.totals.updates), *overall.policy_lag,
                                    result.end.totals.lag_max));
  }
  if (const int64_t restarts = result.end.totals.restarts + result.eval_restarts; restarts > 0) {
    WriteRow("restarts", Styled(kYellow, Grouped(restarts)) + "; metrics.jsonl has their causes");
  }
  for (const std::string& note : result.trace_notes) WriteRow("trace", note);
  WriteRow("folder", folder_.string());
  if (result.status == RunStatus::kFailed) PrintError(result.reason);
}

std::string DescribeGames(const GamesProgress& progress, int games) {
  return fmt::format("{} of {} episodes, {} steps", progress.over, games, Grouped(progress.steps));
}

void PrintError(const std::string& message) {
  Write(Paint(WantsColour(stderr), kRed, "error:") + " " + message + "\n", stderr);
}

}  // namespace hogpen
