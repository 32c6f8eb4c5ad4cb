#include "learner/teams/team_run.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "common/files/output_file.h"
#include "engines/registry.h"
#include "keys/config_writer.h"
#include "learner/control.h"
#include "learner/interrupts.h"
#include "learner/layouts/thread_group.h"
#include "learner/planning/initial_model.h"
#include "learner/recorder.h"
#include "learner/saving/run_files.h"
#include "learner/saving/run_folder.h"
#include "learner/teams/resolve_teams.h"
#include "learner/teams/team_figures.h"
#include "learner/teams/team_games.h"
#include "models/files/saved_model.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

constexpr double kReportSeconds = 0.02;

// What the teams' threads tell the run's.
struct Board {
  std::mutex mutex;  // Guards these, and the public members of each Team.
  std::condition_variable news;
  int training = 0;
  bool failed = false;
  std::vector<Restart> restarts;
};

// One that learns.
class Team : public RunObserver {
 public:
  Team(const Plan& run, int index, Board& board)
      : plan_(run.teams[index]), games_(*run.games), index_(index), board_(board) {
    ++board.training;
  }

  const Plan& plan() const { return plan_; }
  template <typename Figures>
  OfTeam<Figures> Own(const Figures& figures) const {
    return {*plan_.config.agents.team, plan_.actors.agents, figures};
  }

  void Train(const fs::path& run, const RunOptions& options) {
    RunResult ended;
    try {
      ended = Run(plan_, FolderOfTeam(run, *plan_.config.agents.team), *this, options);
    } catch (const std::exception& error) {
      ended.status = RunStatus::kFailed;
      ended.reason = error.what();
      Saved(ended);
    }
    const std::scoped_lock lock(board_.mutex);
    result = std::move(ended);
  }

  void Starting(const Resumption& from) override {
    const std::scoped_lock lock(board_.mutex);
    sample = {from.state.seconds, from.state.Sum()};
    notes = from.notes;
  }
  void Progressed(const Sample& now) override {
    const std::scoped_lock lock(board_.mutex);
    sample = now;
  }
  void Evaluated(const Evaluation& latest) override {
    const std::scoped_lock lock(board_.mutex);
    evaluation = latest;
    is_fresh = true;
  }
  void Restarted(const Restart& restart) override {
    const std::scoped_lock lock(board_.mutex);
    board_.restarts.push_back(restart);
  }
  bool WantsStop() override {
    const std::scoped_lock lock(board_.mutex);
    return board_.failed;
  }

  void Launching(Engine& engine) override {
    engine_ = &engine;
    games_.SetWeights(index_, [&engine, stream = std::shared_ptr(engine.device().MakeStream())] {
      const std::unique_ptr<gpu::Scope> scope = stream->Enter();
      engine.Download(engine.model().weights(Weights::kOnline));
      return ToTensorFile(engine.model(), Weights::kOnline);
    });
  }

  // Final evaluations wait for all teams, so that they play the weights which the run has saved.
  void Saved(const RunResult& so_far) override {
    const bool failed = so_far.status == RunStatus::kFailed;
    TeamGames::WeightSource final;
    if (!failed && engine_ != nullptr)
      final = [file = ToTensorFile(engine_->model(), Weights::kSnapshot)] { return file; };
    games_.SetWeights(index_, final);
    games_.Leave(index_);
    std::unique_lock lock(board_.mutex);
    if (!std::exchange(saved, true)) --board_.training;
    sample = so_far.end;
    board_.failed |= failed;
    board_.news.notify_all();
    board_.news.wait(lock, [&] { return board_.training == 0; });
  }

  std::optional<Sample> sample;
  std::vector<std::string> notes;
  std::optional<Evaluation> evaluation;
  bool is_fresh = false;  // Whether the run has yet to report that evaluation.
  bool saved = false;
  RunResult result;

 private:
  const Plan& plan_;
  TeamGames& games_;
  int index_;
  Board& board_;
  Engine* engine_ = nullptr;
};

// Its folder has what playing it takes, so the run needs no other's.
void Freeze(const Plan& run, int index, const fs::path& folder) {
  const Plan& plan = run.teams[index];
  TensorFile file = ToTensorFile(InitialModel(plan), Weights::kOnline);
  run.games->SetWeights(index, [file] { return file; });
  const fs::path own = FolderOfTeam(folder, *plan.config.agents.team);
  if (fs::exists(own / kModelFile)) return;
  MakeFolder(own);
  WritePrivately(own / kConfigFile, ToRunYaml(KeepModelFiles(plan, own)));
  WriteSafetensors(own / kModelFile, file);
}

// Throws UsageError, before any file has changed, if the team cannot go on in its folder.
void CheckResuming(const Plan& team, const fs::path& run) {
  const std::string& name = *team.config.agents.team;
  const fs::path own = FolderOfTeam(run, name);
  if (fs::exists(own / kMetricsFile)) {
    if (!IsFrozen(team.config)) CheckResumable(own, KeptConfig(team), InitialModel(team));
    return;
  }
  if (!fs::exists(own / kModelFile)) return;
  const auto same = [](const auto& one, const auto& other) {
    return one.second.values == other.second.values;
  };
  if (IsFrozen(team.config) &&
      std::ranges::equal(ReadSafetensors(own / kModelFile).tensors,
                         ToTensorFile(InitialModel(team), Weights::kOnline).tensors, same))
    return;
  throw UsageError("the team " + name + " has been frozen since " + run.string() +
                   " began, so it keeps those weights there; start a new run, whose teams' key "
                   "\"weights\" can name this one");
}

class TeamRun {
 public:
  TeamRun(const Plan& plan, const fs::path& folder, RunObserver& observer, bool resume)
      : observer_(observer),
        folder_(folder, plan, nullptr, resume),
        recorder_(observer, &folder_, folder_.resumption().state, plan.config.report_seconds) {
    std::vector<const Plan*> plans;
    for (int index = 0; index < std::ssize(plan.teams); ++index) {
      if (IsFrozen(plan.teams[index].config)) {
        Freeze(plan, index, folder);
      } else {
        plans.push_back(&teams_.emplace_back(plan, index, board_).plan());
      }
    }
    control_.emplace(plans, folder, folder_.resumption().state.Sum().steps,
                     plan.config.caller.socket);
  }

  RunResult Run(const RunOptions& options) {
    ThreadGroup threads;
    for (Team& team : teams_)
      threads.Start("hogpen-team", [&] { team.Train(folder_.path(), options); });
    while (!threads.Join(kReportSeconds)) {
      try {
        Report();
      } catch (const std::exception& error) {
        const std::scoped_lock lock(board_.mutex);
        if (!std::exchange(board_.failed, true)) failure_ = error.what();
      }
    }
    control_.reset();
    return Conclude();
  }

 private:
  // An evaluation of the run is one of each team that still trains.
  void CollectEvents() {
    for (const Restart& restart : std::exchange(board_.restarts, {})) recorder_.Restarted(restart);
    const auto lags = [](const Team& team) {
      return !team.evaluation || !(team.is_fresh || team.saved);
    };
    if (std::ranges::any_of(teams_, lags) || std::ranges::none_of(teams_, &Team::is_fresh)) return;
    std::vector<OfTeam<Evaluation>> latest;
    for (Team& team : teams_) {
      latest.push_back(team.Own(*team.evaluation));
      team.is_fresh = false;
    }
    recorder_.Evaluated(Combined(latest));
  }

  void Announce() {
    if (std::exchange(announced_, true)) return;
    Resumption from = folder_.resumption();
    for (const Team& team : teams_) {
      for (const std::string& note : team.notes)
        from.notes.push_back(*team.plan().config.agents.team + ": " + note);
    }
    observer_.Starting(from);
  }

  void Report() {
    std::unique_lock lock(board_.mutex);
    if (!std::ranges::all_of(teams_, [](const Team& team) { return team.sample.has_value(); }))
      return;
    Announce();
    CollectEvents();
    std::vector<OfTeam<Sample>> samples;
    samples.reserve(teams_.size());
    for (const Team& team : teams_) samples.push_back(team.Own(*team.sample));
    if (board_.training == 0) control_.reset();
    lock.unlock();
    const Sample sample = Combined(samples);
    if (sample.seconds <= seen_at_ || sample.totals.steps == folder_.resumption().state.Sum().steps)
      return;
    seen_at_ = sample.seconds;
    if (control_) control_->Serve(sample.totals.steps);
    recorder_.Progressed(sample);
  }

  RunResult Conclude() {
    Announce();
    CollectEvents();
    std::vector<OfTeam<RunResult>> results;
    results.reserve(teams_.size());
    for (const Team& team : teams_) results.push_back(team.Own(team.result));
    RunResult result = Combined(results);
    if (!failure_.empty()) {
      result.status = RunStatus::kFailed;
      result.reason = failure_;
    }
    result.history = recorder_.HistoryUpTo(result.end);
    recorder_.Ended(result);
    folder_.WriteResult(result);
    return result;
  }

  RunObserver& observer_;
  RunFolder folder_;
  Recorder recorder_;
  Board board_;
  std::deque<Team> teams_;
  std::optional<Control> control_;
  double seen_at_ = 0;
  bool announced_ = false;
  std::string failure_;  // Of the run's own folder.
};

}  // namespace

RunResult RunTeams(const Plan& plan, const fs::path& folder, RunObserver& observer,
                   const RunOptions& options) {
  for (const Plan& team : plan.teams) {
    if (options.resume) CheckResuming(team, folder);
    if (team.config.engine == EngineKind::kTorch)
      LoadEngine(EngineKind::kTorch, team.config.device->gpu);
  }
  UseAllGpuQueues();
  Interrupts interrupts;
  RunOptions shared = options;
  shared.interrupts = &interrupts;
  return TeamRun(plan, folder, observer, options.resume).Run(shared);
}

}  // namespace hogpen
