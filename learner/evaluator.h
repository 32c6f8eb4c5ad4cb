// Greedy evaluation of a still copy of the weights, on seeds that training never sees.
#ifndef HOGPEN_LEARNER_EVALUATOR_H_
#define HOGPEN_LEARNER_EVALUATOR_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/scoreboard.h"
#include "actors/timeline.h"
#include "common/config.h"
#include "engines/engine.h"
#include "envs/environment_batch.h"
#include "learner/greedy_player.h"

namespace hogpen {

struct Evaluation {
  int64_t steps = 0;  // The run's steps when the weights were copied.
  int episodes = 0;
  double mean_return = 0;
};

// Any thread may call TakeNew. The rest is for one thread at a time.
class Evaluator {
 public:
  using Cancel = GreedyPlayer::Cancel;

  Evaluator(const Config& config, const EnvironmentKind& environment, Engine& engine,
            const Scoreboard& scoreboard, Track track = {});

  // Evaluates the online weights if eval.every steps have passed. If they reach stop.mean_return,
  // and do so again in the final evaluation, it stops the run and keeps them as the snapshot: they
  // are the run's result, whatever actors do to the online weights before they notice.
  void EvaluateIfDue();

  // The final evaluation that stopped the run, if one did.
  const std::optional<Evaluation>& success() const { return success_; }

  // The final evaluation of the snapshot, unless `cancel` says to give up.
  std::optional<Evaluation> Final(int64_t steps, const Cancel& cancel);

  // The periodic evaluations since the last call.
  std::vector<Evaluation> TakeNew();

 private:
  std::optional<Evaluation> Play(int64_t steps, int episodes, StreamKey key, const Cancel& cancel);

  const Config& config_;
  Engine& engine_;
  const Scoreboard& scoreboard_;
  Track track_;
  std::unique_ptr<gpu::Stream> stream_;
  GreedyPlayer player_;
  int64_t periods_done_ = 0;
  std::optional<Evaluation> success_;

  std::mutex mutex_;  // Guards new_.
  std::vector<Evaluation> new_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_EVALUATOR_H_
