#include "learner/learner.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <future>
#include <iterator>
#include <memory>
#include <thread>
#include <tuple>

#include "actors/collection/paced_replay.h"
#include "actors/exchange/caller_batch.h"
#include "algorithms/registry.h"
#include "common/error.h"
#include "engines/profiler_module.h"
#include "learner/cautions.h"
#include "learner/control.h"
#include "learner/diagnosis.h"
#include "learner/evaluation/isolated_environment.h"
#include "learner/interrupts.h"
#include "learner/layouts/layouts.h"
#include "learner/layouts/supervisor.h"
#include "learner/layouts/thread_group.h"
#include "learner/loop/source.h"
#include "learner/planning/initial_model.h"
#include "learner/planning/plan_loop.h"
#include "learner/ranks/agreement.h"
#include "learner/ranks/averager.h"
#include "learner/recorder.h"
#include "learner/reducers/reducer.h"
#include "learner/reducers/updater.h"
#include "learner/saving/checkpointer.h"
#include "learner/saving/run_files.h"
#include "learner/saving/run_folder.h"
#include "learner/self_play/opponent_pool.h"
#include "learner/teams/team_run.h"
#include "learner/trace/chrome_trace.h"
#include "learner/trouble.h"
#include "models/files/saved_model.h"

namespace hogpen {
namespace {

constexpr double kWatchSeconds = 0.02;
constexpr auto kEvaluationPoll = std::chrono::milliseconds(4);
constexpr auto kCheckpointPoll = std::chrono::milliseconds(20);
// How long after an interrupt the learner waits for: actors to stop; their environments to close;
// other ranks; the final evaluation; and its environments to close.
constexpr double kActorSeconds = 0.3;
constexpr double kClosingSeconds = 0.8;
constexpr double kRanksSeconds = 1.0;
constexpr double kEvaluationSeconds = 1.1;
constexpr double kLastSeconds = 1.5;

int BusyCores(const Plan& plan) {
  return plan.actors.layout == LayoutKind::kAsync ? 1
                                                  : std::min(plan.actors.count, plan.machine.cores);
}

class Learner {
 public:
  Learner(Plan plan, const std::filesystem::path& folder, RunObserver& observer,
          const RunOptions& options)
      : plan_(std::move(plan)),
        config_(plan_.config),
        loop_(plan_.loop.get()),
        observer_(observer),
        launched_at_(options.launched_at),
        sharing_(options.sharing),
        ranks_(options.ranks),
        model_(InitialModel(plan_)),
        scoreboard_(plan_.actors.count, config_.rank, loop_ != nullptr && loop_->spans_ranks) {
    FirstRankDecides(ranks_.get(), [&] {
      resumption_ = folder_.emplace(folder, plan_, &model_, options.resume).resumption();
      return true;
    });
    if (ranks_ != nullptr) resumption_ = ShareStart(*ranks_, config_, model_, resumption_);
    recorder_.emplace(observer, folder_ ? &*folder_ : nullptr, resumption_.state,
                      config_.report_seconds);
    scoreboard_.Restore(resumption_.state.actors, resumption_.launch);
    own_start_ = {resumption_.state.seconds, scoreboard_.OwnSum()};
    result_.resumes = resumption_.launch;
    if (loop_ != nullptr && HasTargetNetwork(config_.learn) && !resumption_.restored) {
      std::ranges::copy(model_.weights(Weights::kOnline), model_.weights(Weights::kTarget).begin());
    }
    if (loop_ != nullptr && folder_)
      control_.emplace(std::vector<const Plan*>{&plan_}, folder_->path(),
                       resumption_.state.Sum().steps, config_.caller.socket);
    if (Replays(config_)) SetUpReplay();
    if (loop_ != nullptr && config_.learn.self_play.enabled) {
      pool_ = std::make_unique<OpponentPool>(
          model_, config_.learn.self_play.pool,
          folder_ ? std::optional(folder_->path()) : std::nullopt, resumption_.notes);
    }
  }

  // Whatever fails, the later stages still save what they can.
  RunResult Run(Interrupts& interrupts) {
    observer_.Starting(resumption_);
    Attempt([&] {
      SetUp();
      Watch(interrupts);
    });
    control_.reset();
    Attempt([&] { Halt(); });
    Attempt([&] { LeaveRanks(interrupts); });
    Count();
    if (!folder_) return result_;
    Attempt([&] { Save(); });
    Attempt([&] { observer_.Saved(result_); });
    Attempt([&] { FinishEvaluating(interrupts); });
    Attempt([&] { CollectEvents(); });
    Attempt([&] { SaveTrace(); });
    Attempt([&] { recorder_->Ended(result_); });
    Attempt([&] { Diagnose(); });
    Attempt([&] { folder_->WriteResult(result_); });
    return result_;
  }

  // Whether a thread that cannot be stopped still uses this object.
  bool stuck() const { return stuck_; }

 private:
  void Attempt(const std::function<void()>& stage) {
    try {
      stage();
    } catch (const std::exception& error) {
      // The first failure is the cause.
      if (result_.status == RunStatus::kFailed) return;
      result_.status = RunStatus::kFailed;
      result_.reason = error.what();
    }
  }

  void SetUpReplay() {
    const ModelInterface& interface = *plan_.task->Interface();
    replay_.emplace(*loop_, scoreboard_);
    if (!folder_) return;
    replay_file_.emplace(folder_->path(), replay_->table(), interface.json);
    if (!resumption_.restored) return;
    auto [steps, note] =
        replay_file_->Load(folder_->path() / kEarlierFolder / std::to_string(resumption_.launch));
    replay_->SetRestored(steps);
    if (replay_->idle_steps() > 0)
      note += ", so updates wait for " + std::to_string(replay_->idle_steps()) + " new steps";
    resumption_.notes.push_back(note);
  }

  // Null unless a GPU is to be traced and can be. The run does not depend on it.
  const gpu::Profiler* FindProfiler() {
    if (!config_.trace.enabled || !plan_.actors.on_gpu) return nullptr;
    try {
      return &LoadProfiler();
    } catch (const RunError& error) {
      result_.trace_notes.push_back(std::string("GPU tracks are missing: ") + error.what());
      return nullptr;
    }
  }

  void SetUp() {
    const ActorPlan& actors = plan_.actors;
    const UpdateMode update = loop_ != nullptr ? loop_->update : UpdateMode::kHogwild;
    const bool on_gpu = loop_ != nullptr && loop_->placement.batch_on_gpu;
    const int64_t weights = plan_.architecture.flat_size();
    exchange_.emplace(
        actors.count,
        update == UpdateMode::kLearner || update == UpdateMode::kLockstep ? weights : 0);
    if (update == UpdateMode::kSync) {
      sync_.emplace(actors.count, SyncGradientFloats(*loop_, actors),
                    loop_->replay ? SharedDrawBytes(*loop_)
                                  : GatheredBytes(*loop_, EnvironmentShare(actors).in_rank),
                    EveryActorHasACore(actors, plan_.machine.cores), loop_->spans_ranks);
    }
    const EngineFactory make_engine = LoadEngine(*config_.engine, plan_.actors.on_gpu);
    const gpu::Profiler* const profiler = FindProfiler();
    timeline_.emplace(plan_.actors.count, actors.groups, config_.trace, profiler);
    if (profiler != nullptr) gpu_trace_.emplace(*timeline_, *profiler, config_.device->index);
    run_.emplace(RunContext{
        actors,
        *plan_.task,
        scoreboard_,
        *exchange_,
        make_engine,
        {.model = &model_,
         .optimizer = OptimizerOf(config_.learn),
         .train_mode = !TrainsInEvalMode(config_),
         .gpu = config_.device->index,
         .precision = *config_.precision,
         .training_precision = loop_ != nullptr ? config_.learn.precision : Precision::kFloat32,
         .pinning = config_.gpu.pinning,
         .wait = config_.gpu.wait,
         .sharing = sharing_},
        &*timeline_,
        gpu_trace_ ? &*gpu_trace_ : nullptr,
        loop_,
        sync_ ? &*sync_ : nullptr,
        replay_ ? &*replay_ : nullptr,
        plan_.server});
    layout_ = MakeLayout(*run_);
    const bool evaluates = loop_ != nullptr && folder_;
    const bool plays_on_gpu = evaluates && plan_.EvaluatesOnGpu();
    for (auto& [name, config, kind] : plan_.evaluated) {
      if (evaluates && !plays_on_gpu && kind.foreign)
        kind = Isolated(kind, EvaluationVector(config, kind).count, config_.deadlines);
    }
    if (on_gpu && plan_.actors.count > 4) UseAllGpuQueues();
    // From here on this process may have threads and CUDA.
    if (gpu_trace_) recording_ = gpu_trace_->Record(GpuTrace::kLearner);
    engine_ = run_->make_engine(run_->engine_spec);
    result_.engine_description = engine_->Description();
    observer_.Launching(*engine_);
    if (evaluates) {
      checkpointer_.emplace(config_, folder_->path(), *engine_, scoreboard_,
                            resumption_.state.seconds,
                            replay_file_ && config_.learn.replay.save ? &*replay_file_ : nullptr);
      evaluator_.emplace(
          config_, plan_.evaluated, *plan_.task->Interface(), *engine_, scoreboard_,
          BusyCores(plan_), run_->AddTrack("evaluation"),
          [this](const Evaluation& score) { checkpointer_->Consider(score); }, pool_.get(),
          plays_on_gpu);
    }
    if (loop_ != nullptr) {
      updater_.emplace(
          *run_, *engine_, config_.eval,
          [this](const std::function<void()>& release) {
            evaluator_->EvaluateIfDue(release);
            if (!sync_) checkpointer_->SaveIfDue(Age(Now()));
          },
          pool_.get());
    }
    if (ranks_ != nullptr) {
      if (loop_->spans_ranks) {
        reducer_.emplace(run_->ContextOf(0, *engine_), *plan_.environment, *plan_.task->Interface(),
                         *ranks_, config_.deadlines.progress);
      }
      averager_.emplace(config_, *ranks_, *engine_, scoreboard_, reducer_ ? &*reducer_ : nullptr);
      averaging_.Start("hogpen-average", [this] { averager_->Serve(); });
    }
    layout_->Launch(*engine_);
  }

  // The seconds for which actors have run by `now`, in earlier launches too.
  double Age(double now) const {
    return resumption_.state.seconds + now - started_at_.value_or(now);
  }

  Sample SampleAt(double now) const {
    return {Age(now), scoreboard_.Sum(), scoreboard_.Recent(), scoreboard_.Info()};
  }

  void Repeat(const std::string& name, std::chrono::milliseconds pause,
              const std::function<void()>& duty) {
    duties_.Start(name, [this, pause, duty] {
      const auto stopping = [this] { return scoreboard_.stopping(); };
      for (; !stopping(); scoreboard_.news().Wait(stopping, pause)) duty();
    });
  }

  void Start() {
    layout_->Prepare();
    // Not earlier, when they would take cores from the actors' own.
    if (evaluator_) evaluator_->StartEnvironments();
    observer_.Ready();
    started_at_ = Now();
    if (updater_) duties_.Start("hogpen-update", [this] { updater_->Serve(); });
    const bool pauses = loop_ != nullptr && loop_->pauses;
    if (evaluator_ && !pauses)
      Repeat("hogpen-eval", kEvaluationPoll, [this] { evaluator_->EvaluateIfDue(); });
    if (checkpointer_ && (!pauses || sync_)) {
      Repeat("hogpen-save", kCheckpointPoll, [this] { checkpointer_->SaveIfDue(Age(Now())); });
    }
    timeline_->Start();
    scoreboard_.Start();
  }

  // Says that this rank has come to `phase`, and returns whether all ranks may act on it.
  bool AllAre(RankPhase phase) {
    if (!averager_) return true;
    averager_->Enter(phase);
    return phase == RankPhase::kReady ? averager_->all_ready() : scoreboard_.stopping();
  }

  // Returns when every actor has finished.
  void Watch(Interrupts& interrupts) {
    Supervisor supervisor(config_, scoreboard_, *layout_,
                          [this](const Restart& restart) { recorder_->Restarted(restart); });
    for (int64_t caller_beats = 0;;) {
      // A caller may take as long as it likes over a batch.
      if (loop_ != nullptr && loop_->caller && !loop_->caller->asked()) ++caller_beats;
      duties_.Check();
      averaging_.Check();
      const ActorPhase slowest =
          supervisor.Check((evaluator_ ? evaluator_->beats() : 0) +
                           (averager_ ? averager_->beats() : 0) + caller_beats);
      // In a run that repeats exactly, timing must not decide whether an evaluation is cut off.
      const bool evaluating = evaluator_ && loop_->pauses && evaluator_->busy();
      const bool finished =
          slowest == ActorPhase::kFinished && !evaluating && AllAre(RankPhase::kIdle);
      if (Interrupted(interrupts)) scoreboard_.Stop();
      if (finished) break;
      // Actors that are still being set up have nothing to lose.
      if (!started_at_ && scoreboard_.stopping()) break;
      if (Patience(kActorSeconds) == 0 && loop_ != nullptr) break;
      if (!started_at_ && slowest == ActorPhase::kReady && AllAre(RankPhase::kReady)) Start();

      double pause = kWatchSeconds;
      if (started_at_ && !scoreboard_.stopping()) {
        const Sample sample = SampleAt(Now());
        // More often at first, so that a very short run has enough samples to judge its return by.
        pause = std::clamp((Now() - *started_at_) / 10, kWatchSeconds / 10, kWatchSeconds);
        if (config_.stop.seconds) pause = std::min(pause, *config_.stop.seconds - sample.seconds);
        if (pause <= 0 || interrupts.StopRequested() || observer_.WantsStop()) {
          result_.reason = pause <= 0 ? "stop.seconds" : kStoppedByCallback;
          scoreboard_.Stop();
          continue;
        }
        if (control_) control_->Serve(sample.totals.steps);
        CollectEvents();
        recorder_->Progressed(sample);
      }
      scoreboard_.news().Wait([] { return false; },
                              std::chrono::duration_cast<std::chrono::nanoseconds>(
                                  std::chrono::duration<double>(pause)));
    }
  }

  bool interrupted() const { return std::isfinite(interrupted_at_); }

  // The seconds that something may yet take to stop.
  double Patience(double after_interrupt) const {
    return std::clamp(interrupted_at_ + after_interrupt - Now(), 0.0, config_.deadlines.shutdown);
  }

  bool Interrupted(Interrupts& interrupts) {
    int signal = interrupts.Received();
    if (signal == 0 && averager_) signal = averager_->signal();
    if (signal == 0 || interrupted()) return interrupted();
    interrupted_at_ = Now();
    if (result_.status == RunStatus::kFinished) {
      result_.status = RunStatus::kInterrupted;
      result_.signal = signal;
      result_.reason = std::string("SIG") + sigabbrev_np(signal);
    }
    // So that the others hurry too.
    if (averager_) averager_->Enter(RankPhase::kStopping, result_);
    return true;
  }

  void CollectEvents() {
    if (!evaluator_) return;
    const Events events = evaluator_->TakeEvents();
    for (const Evaluation& evaluation : events.evaluations) recorder_->Evaluated(evaluation);
    for (const Restart& restart : events.restarts) {
      ++result_.eval_restarts;
      recorder_->Restarted(restart);
    }
  }

  // Ends every actor and duty.
  void Halt() {
    halted_at_ = Now();
    scoreboard_.Stop();
    if (exchange_) exchange_->work().Ring();
    if (timeline_) timeline_->Stop();
    // Closing the layout kills the actors' processes, and the records that they hold.
    if (gpu_trace_) gpu_trace_->AwaitRecords();
    stuck_ = layout_ && !layout_->Close(Patience(kClosingSeconds));
    duties_ended_ = duties_.Join(Patience(kClosingSeconds));
    stuck_ |= !duties_ended_;
    duties_.Check();
    if (!duties_ended_ && !interrupted()) {
      throw RunError("an update, an evaluation or a checkpoint did not stop in time");
    }
  }

  void LeaveRanks(Interrupts& interrupts) {
    if (!averager_) return;
    averager_->Enter(RankPhase::kHalted, result_);
    // Ends when all ranks have halted or one is lost, or soon after an interrupt.
    while (!averaging_.Join(kWatchSeconds)) {
      if (!Interrupted(interrupts) || Patience(kRanksSeconds) > 0) continue;
      stuck_ = true;
      return;
    }
    averaging_.Check();
    averager_->Conclude(result_);
  }

  void Count() {
    if (result_.reason.empty()) result_.reason = "stop.steps";
    double ended_at = 0;
    for (const ActorRecord& record : scoreboard_.all_records()) {
      result_.actors.push_back({record.steps.get(), record.restarts.get()});
      ended_at =
          std::max(ended_at,
                   record.phase() == ActorPhase::kFinished ? record.finished_at.get() : halted_at_);
    }
    result_.startup_seconds = started_at_.value_or(halted_at_) - launched_at_;
    result_.end = SampleAt(std::max(ended_at, started_at_.value_or(0)));
    result_.history = recorder_->HistoryUpTo(result_.end);
    result_.latency = scoreboard_.Latencies();
    if (timeline_) result_.time = TimeSpent(*timeline_);
  }

  // A GPU that has a thread stuck may never answer. After an interrupt a thread is more likely
  // just slow, and a second signal ends any wait.
  bool CanSave() const { return started_at_ && (!stuck_ || !plan_.actors.on_gpu || interrupted()); }

  // Both files at once, as a large model takes long and an interrupt leaves little time.
  void Save() {
    if (!CanSave()) return;
    if (evaluator_ && duties_ended_) result_.eval = evaluator_->success();
    if (result_.eval && result_.status == RunStatus::kFinished) result_.reason = "stop.mean_return";
    std::future<void> model = std::async([this, succeeded = result_.eval.has_value()] {
      if (!succeeded) TakeSnapshot(*engine_);
      engine_->Download(model_.weights(Weights::kSnapshot));
      folder_->WriteModel(ToTensorFile(model_, Weights::kSnapshot));
    });
    if (checkpointer_) Attempt([&] { checkpointer_->Save(result_.end.seconds); });
    model.get();
  }

  // On a thread, since an environment may take long over any call, and an interrupt cannot wait.
  void FinishEvaluating(Interrupts& interrupts) {
    if (!evaluator_ || !duties_ended_) return;
    const bool due = started_at_ && !result_.eval && result_.status != RunStatus::kFailed &&
                     !(interrupted() && Patience(kEvaluationSeconds) == 0);
    duties_.Start("hogpen-eval", [this, due, steps = result_.end.totals.steps] {
      if (due) final_ = evaluator_->Final(steps, [this] { return out_of_time_.load(); });
      final_known_ = true;
      evaluator_->CloseEnvironments();
    });
    for (const double began = Now(); !duties_.Join(kWatchSeconds);) {
      CollectEvents();
      if (due && !final_known_) observer_.Finishing(evaluator_->progress(), Now() - began);
      if (!Interrupted(interrupts)) continue;
      out_of_time_ = Patience(kEvaluationSeconds) == 0;
      if (Patience(kLastSeconds) > 0) continue;
      stuck_ = true;
      break;
    }
    if (due && final_known_) result_.eval = final_;
    duties_.Check();
    checkpointer_->SaveBest();
  }

  void Diagnose() {
    if (result_.status == RunStatus::kFailed ||
        result_.end.totals.steps == resumption_.state.Sum().steps)
      return;
    if (loop_ != nullptr) {
      result_.cautions = FindTrouble(plan_, result_, scoreboard_);
      std::ranges::move(FindCautions(plan_, resumption_.state.Sum(), result_.end.totals),
                        std::back_inserter(result_.cautions));
    }
    // Measuring takes time, which saving a large model may have used up.
    if (!interrupted() || Patience(kLastSeconds) > 0) {
      result_.limit = MeasureLimit(plan_, own_start_, {result_.end.seconds, scoreboard_.OwnSum()});
    }
    result_.bottleneck = FindBottleneck(plan_, result_.time, result_.limit);
  }

  void SaveTrace() {
    if (!config_.trace.enabled) return;
    // A run that fails very early has a trace too, which says so.
    if (!timeline_) timeline_.emplace(0, 1, config_.trace);
    ChromeTrace trace =
        ToChromeTrace(*timeline_, gpu_trace_ ? &*gpu_trace_ : nullptr, result_.trace_notes);
    result_.trace_notes = std::move(trace.notes);
    folder_->WriteTrace(trace.gzipped);
  }

  Plan plan_;
  const Config& config_;
  const LoopPlan* loop_;  // Null unless the task is learn.
  RunObserver& observer_;
  double launched_at_;
  GpuSharing sharing_;
  std::shared_ptr<RankGroup> ranks_;
  SharedModel model_;
  std::optional<RunFolder> folder_;
  Resumption resumption_;
  std::optional<Recorder> recorder_;
  Scoreboard scoreboard_;
  Sample own_start_;  // Of this rank, in this launch.
  std::optional<Control> control_;
  std::optional<GradientExchange> exchange_;
  std::optional<SyncExchange> sync_;
  std::optional<PacedReplay> replay_;
  std::optional<ReplayFile> replay_file_;
  std::unique_ptr<OpponentPool> pool_;
  std::optional<Timeline> timeline_;
  std::optional<GpuTrace> gpu_trace_;
  std::unique_ptr<gpu::Scope> recording_;
  std::optional<RunContext> run_;
  std::unique_ptr<Engine> engine_;
  std::optional<Checkpointer> checkpointer_;
  std::optional<Evaluator> evaluator_;
  std::optional<Updater> updater_;
  std::unique_ptr<Layout> layout_;
  ThreadGroup duties_;
  std::optional<BatchReducer> reducer_;
  std::optional<Averager> averager_;
  ThreadGroup averaging_;  // Outlasts the duties, to tell the other ranks how this one ended.

  std::optional<double> started_at_;
  double interrupted_at_ = INFINITY;
  double halted_at_ = 0;
  std::atomic<bool> out_of_time_ = false;
  std::atomic<bool> final_known_ = false;  // Stored after `final_`.
  std::optional<Evaluation> final_;
  bool duties_ended_ = false;
  bool stuck_ = false;
  RunResult result_;
};

}  // namespace

void UseAllGpuQueues() { setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", /*overwrite=*/0); }

RunResult Run(const Plan& plan, const std::filesystem::path& folder, RunObserver& observer,
              const RunOptions& options) {
  if (!plan.teams.empty()) return RunTeams(plan, folder, observer, options);
  // Here a signal still ends the process, and the engine may have to be built first.
  if (plan.config.engine == EngineKind::kTorch)
    LoadEngine(EngineKind::kTorch, plan.config.device->gpu);
  // Ranks wait for each other in the constructor, where a signal has to end the process instead.
  std::optional<Interrupts> own;
  Interrupts* interrupts = options.interrupts;
  if (interrupts == nullptr && options.ranks == nullptr) interrupts = &own.emplace();
  auto learner = std::make_unique<Learner>(plan, folder, observer, options);
  RunResult result = learner->Run(interrupts != nullptr ? *interrupts : own.emplace());
  if (learner->stuck()) std::ignore = learner.release();
  return result;
}

}  // namespace hogpen
