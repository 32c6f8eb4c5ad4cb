// Greedy evaluation of a still copy of the weights, on seeds that training never sees. Every
// periodic evaluation of a run plays the same episodes, so that their scores compare. The final one
// plays others, so that its score owes nothing to the choice among them.
#ifndef HOGPEN_LEARNER_EVALUATION_EVALUATOR_H_
#define HOGPEN_LEARNER_EVALUATION_EVALUATOR_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "actors/telemetry/scoreboard.h"
#include "actors/telemetry/tally.h"
#include "actors/telemetry/timeline.h"
#include "common/config/config.h"
#include "engines/engine.h"
#include "envs/vector_environment.h"
#include "learner/evaluation/agent_results.h"
#include "learner/evaluation/evaluated_environment.h"
#include "learner/evaluation/game_player.h"
#include "learner/layouts/restart_budget.h"
#include "learner/self_play/matches.h"

namespace hogpen {

struct Evaluation {
  int64_t steps = 0;  // The run's steps when the weights were copied.
  int episodes = 0;
  double mean_return = 0;
  int cut_short = 0;  // Episodes that lasted eval.max_steps.
  AgentResults agents;
  RewardsByTime rewards;
  // Of a final evaluation: what the same weights score on the periodic evaluations' episodes.
  std::optional<double> periodic_return;
  InfoMeans info;
  // With eval.envs: each one's mean return as NAME/return, and its final info as NAME/KEY.
  std::map<std::string, double> figures;
  double score = 0;  // The figure that eval.by names.
};

// What happens in a run, beside the rising of its counters.
struct Events {
  std::vector<Evaluation> evaluations;  // The periodic ones.
  std::vector<Restart> restarts;
  std::optional<Evaluation> final;
};

// Makes the snapshot a copy of the online weights and of the normalisers.
void TakeSnapshot(Engine& engine);

// Any thread may call TakeEvents, beats, busy and progress. The rest is for one thread at a time.
class Evaluator {
 public:
  using Cancel = GamePlayer::Cancel;

  // The run keeps `cores` busy. `on_score` hears of each score by which the best weights are
  // chosen, while the snapshot still holds its weights. There is a `pool` under self-play.
  // The first of the `environments` gives the evaluation's return, and all outlive the evaluator.
  // `on_gpu` says that the run's environments are Placement::kPlayedOnGpu.
  Evaluator(const Config& config, std::span<const EvaluatedEnvironment> environments,
            const ModelInterface& interface, Engine& engine, const Scoreboard& scoreboard,
            int cores, Track track, std::function<void(const Evaluation&)> on_score,
            const OpponentPool* pool = nullptr, bool on_gpu = false);

  // Evaluates the online weights if an evaluation is due and eval.cpu_share allows. If they
  // reach stop.mean_return, and do so again in the final evaluation, it stops the run and keeps
  // them as the snapshot: they are the run's result, whatever actors do to the online weights
  // before they notice. `release` is called as soon as actors may go on without making the run's
  // end depend on timing.
  void EvaluateIfDue(const std::function<void()>& release = [] {});

  // The final evaluation that stopped the run, if one did.
  const std::optional<Evaluation>& success() const { return success_; }

  // The final evaluation of the snapshot, unless `cancel` says to give up. If the run has had
  // periodic evaluations, the snapshot first plays their episodes, to compete for the best weights.
  std::optional<Evaluation> Final(int64_t steps, const Cancel& cancel);

  void StartEnvironments();
  void CloseEnvironments();

  // Rises while an evaluation is alive.
  int64_t beats() const { return beats_.get(); }

  // Whether EvaluateIfDue is at work. It is before it calls `release`.
  bool busy() const { return busy_.load(); }
  GamesProgress progress() const { return player_->progress(); }

  // Since the last call.
  Events TakeEvents();

 private:
  bool WithinShare() const;
  void Evaluate(int64_t steps, const std::function<void()>& release);
  void Tell(std::optional<Restart>& restart);
  StreamKey KeyOf(Purpose purpose) const;
  std::optional<Evaluation> PlayPeriodic(int64_t steps, const Cancel& cancel);
  std::optional<Evaluation> PlayFinal(int64_t steps, const Cancel& cancel);
  // It plays the other environments too.
  std::optional<Evaluation> Summarise(int64_t steps, const Games& games, Purpose purpose,
                                      const Cancel& cancel);
  double ScoreOf(const Evaluation& evaluation) const;
  // After a failure it may play other games, and moves `key` on to them.
  std::optional<Games> Play(int episodes, StreamKey& key, const Cancel& cancel);

  // What it takes for the environments to play the same episodes again.
  enum class Repeating : uint8_t { kBySeed, kByNewEnvironments, kNever };

  const Config& config_;
  Engine& engine_;
  const Scoreboard& scoreboard_;
  int cores_;
  Track track_;
  std::unique_ptr<gpu::Stream> stream_;
  std::unique_ptr<GamePlayer> player_;
  std::span<const EvaluatedEnvironment> environments_;
  std::vector<std::unique_ptr<GamePlayer>> others_;  // For those after the first.
  std::vector<std::string> agent_names_;
  std::optional<Matches> matches_;
  std::function<void(const Evaluation&)> on_score_;
  RestartBudget budget_;
  Tally<int64_t> beats_;
  int64_t due_at_;
  std::atomic<bool> busy_ = false;
  bool has_scored_ = false;
  Repeating repeating_ = Repeating::kBySeed;
  std::optional<size_t> opening_;  // Of this launch's first periodic evaluation.
  // Since the first call of EvaluateIfDue: the seconds of all evaluations, and of the last.
  std::optional<double> began_at_;
  double seconds_ = 0;
  double last_seconds_ = 0;
  std::optional<Evaluation> success_;

  std::mutex mutex_;  // Guards events_.
  Events events_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_EVALUATION_EVALUATOR_H_
