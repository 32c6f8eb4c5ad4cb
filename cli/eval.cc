#include "cli/eval.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <numeric>

#include "cli/console.h"
#include "cli/episode_frames.h"
#include "cli/learning_summary.h"
#include "cli/terminal.h"
#include "cli/video.h"
#include "common/clock.h"
#include "common/config/config_names.h"
#include "common/config/pickled_env.h"
#include "common/error.h"
#include "common/files/output_file.h"
#include "learner/evaluation/agent_results.h"
#include "learner/interrupts.h"
#include "learner/saving/saved_run.h"
#include "learner/teams/resolve_teams.h"
#include "learner/teams/team_figures.h"

namespace hogpen {
namespace {

using Json = nlohmann::ordered_json;

// There is nothing to save, so a signal need not wait for an environment that may never answer.
void ExitOnInterrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const auto previous = std::signal(signal, [](int number) { _exit(128 + number); });
    if (signal == SIGHUP && previous == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

// While it lives, what an environment prints goes to standard error.
class DivertedOutput {
 public:
  DivertedOutput() : saved_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  DivertedOutput(const DivertedOutput&) = delete;
  DivertedOutput& operator=(const DivertedOutput&) = delete;
  ~DivertedOutput() {
    std::fflush(stdout);
    dup2(saved_, STDOUT_FILENO);
    close(saved_);
  }

 private:
  int saved_;
};

struct Recording {
  std::string path;
  VideoFormat format;
  int64_t steps = 0;
  int64_t steps_per_frame = 1;
  double score = 0;
};

struct Scores {
  Config config;
  std::string weights;
  std::vector<std::string> notes;
  std::vector<double> returns;
  int cut_short = 0;
  bool sampled = false;
  std::optional<Recording> video;
  AgentResults agents;
  InfoMeans info;
  std::map<std::string, double> figures;  // TEAM/return.

  double Mean() const { return std::reduce(returns.begin(), returns.end()) / returns.size(); }
  double Deviation() const {
    double squares = 0;
    for (const double mean = Mean(); const double each : returns) {
      squares += (each - mean) * (each - mean);
    }
    return std::sqrt(squares / returns.size());
  }
};

Recording Record(SavedPolicy& run, const std::string& path, VideoFormat format) {
  EpisodeFrames frames(run.plan().environment->steps_per_second);
  const double score = run.PlayOne([&](VectorEnvironment& batch) {
    frames.Add([&] {
      if (std::optional<Picture> picture = batch.Draw()) return std::move(*picture);
      throw UsageError(fmt::format(
          "env {} cannot draw, and its observations are not images, so there is nothing to record",
          TitleOf(run.plan().config.env)));
    });
  });
  const std::string video = EncodeVideo(frames, format);
  const Interrupts postponed;
  WriteAtomically(path, video);
  return {path, format, frames.steps(), frames.steps_per_frame(), score};
}

Scores Score(const EvalArguments& arguments) {
  const std::optional<std::string> video = arguments.gif ? arguments.gif : arguments.video;
  const VideoFormat format =
      video ? CheckVideoPath(*video, arguments.gif.has_value()) : VideoFormat{};
  SavedRunSpec spec{arguments.folder, arguments.overrides, arguments.weights, arguments.best,
                    arguments.sample};
  if (arguments.episodes) {
    spec.overrides.push_back(fmt::format("eval.final_episodes={}", *arguments.episodes));
  }
  if (arguments.seed) spec.overrides.push_back(fmt::format("seed={}", *arguments.seed));
  const DivertedOutput diverted;
  std::deque<SavedPolicy> policies = OpenRun(spec);
  SavedPolicy& run = policies.front();
  Scores scores{run.plan().config, run.weights(), run.plan().notes};
  scores.sampled = arguments.sample;
  // First, since it has more ways to fail.
  if (video) scores.video = Record(run, *video, format);
  const bool terminal = IsTerminal(stderr);
  double shown_at = Now();
  const auto show = [&](const GamesProgress& progress) {
    if (!terminal || Now() < shown_at + 1) return;
    shown_at = Now();
    Write(kClearLine + DescribeGames(progress, scores.config.eval.final_episodes), stderr);
  };
  std::vector<OfTeam<Games>> teams;
  std::vector<OfTeam<Games>> learned;
  std::vector<std::string> agents;
  for (SavedPolicy& policy : policies) {
    const Plan& plan = policy.plan();
    const std::vector<std::string>& own = plan.environment->agent_names;
    agents.insert(agents.end(), own.begin(), own.end());
    teams.push_back({.figures = policy.Play(show)});
    if (const auto& team = plan.config.agents.team) {
      if (!IsFrozen(plan.config)) learned.push_back(teams.back());
      const std::vector<double>& returns = teams.back().figures.scores;
      scores.figures[*team + "/return"] =
          std::reduce(returns.begin(), returns.end()) / returns.size();
    }
  }
  if (terminal) Write(kClearLine, stderr);
  if (teams.size() > 1) scores.weights = arguments.folder;
  Games games = teams.size() > 1 ? Combined(teams) : std::move(teams[0].figures);
  scores.agents = {agents, games};
  // As in the run, the mean leaves frozen teams out.
  if (teams.size() > 1) games = Combined(learned);
  if (scores.config.learn.self_play.enabled && !scores.figures.empty())
    scores.notes.emplace_back("each team's return is against random play by the teams that learn");
  scores.info = games.MeanInfo();
  scores.returns = std::move(games.scores);
  scores.cut_short = games.cut_short;
  return scores;
}

std::string ToJson(const Scores& scores) {
  const auto& [config, weights, notes, returns, cut_short, sampled, video, agents, info, figures] =
      scores;
  const Json recorded = video ? Json{{"path", video->path},
                                     {"steps", video->steps},
                                     {"steps_per_frame", video->steps_per_frame},
                                     {"return", video->score}}
                              : Json();
  Json json = {{"format", 1},
               {"env", config.env},
               {"weights", weights},
               {"engine", NameOf(*config.engine)},
               {"device", NameOf(*config.device)},
               {"seed", config.seed},
               {"sampled", sampled},
               {"episodes", returns.size()},
               {"cut_short", cut_short},
               {"mean_return", scores.Mean()},
               {"std_return", scores.Deviation()},
               {"min_return", std::ranges::min(returns)},
               {"max_return", std::ranges::max(returns)},
               {"returns", returns},
               {"video", recorded},
               {"gif", video && video->format == VideoFormat::kGif ? recorded : Json()},
               {"info", info.all},
               {"final_info", info.final},
               {"figures", figures},
               {"notes", notes}};
  agents.AddTo(json);
  // Paths need not be UTF-8.
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

void Show(const Scores& scores) {
  const auto& [config, weights, notes, returns, cut_short, sampled, video, agents, info, figures] =
      scores;
  WriteRow("env", TitleOf(config.env));
  WriteRow("weights", weights);
  for (const std::string& note : notes) WriteRow("note", note);
  WriteRow("episodes", fmt::format("{}, {}, seed {}, on {}{}", Grouped(std::ssize(returns)),
                                   sampled ? "sampled" : "greedy", config.seed,
                                   NameOf(*config.device), DescribeCutShort(cut_short, config)));
  WriteRow("return", fmt::format("mean {:.6g}, standard deviation {:.4g}, min {:.6g}, max {:.6g}",
                                 scores.Mean(), scores.Deviation(), std::ranges::min(returns),
                                 std::ranges::max(returns)));
  if (!figures.empty()) WriteRow("teams", DescribeTeams(figures));
  for (const auto& [label, text] : agents.Describe()) WriteRow(label, text);
  if (!video) return;
  const int64_t every = video->steps_per_frame;
  WriteRow(video->format == VideoFormat::kGif ? "gif" : "video",
           fmt::format("{}: an episode of {} steps with return {:.6g}{}", video->path,
                       Grouped(video->steps), video->score,
                       every > 1 ? fmt::format(", a frame every {} steps", every) : ""));
}

}  // namespace

int EvalCommand(const EvalArguments& arguments) {
  ExitOnInterrupts();
  const Scores scores = Score(arguments);
  if (arguments.json) {
    Write(ToJson(scores));
  } else {
    Show(scores);
  }
  if (std::ferror(stdout) != 0) throw RunError(WithErrno("cannot write to standard output"));
  return 0;
}

}  // namespace hogpen
