// The learner's part in training: it applies the gradients that actors hand over, and refreshes
// the target network or the past opponent.
#ifndef HOGPEN_LEARNER_REDUCERS_UPDATER_H_
#define HOGPEN_LEARNER_REDUCERS_UPDATER_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "common/config/config.h"
#include "engines/engine.h"
#include "learner/layouts/layout.h"
#include "learner/self_play/opponent_pool.h"

namespace hogpen {

class Updater {
 public:
  // It may call what it is given, to let the actors go on before it returns.
  using Pause = std::function<void(const std::function<void()>& release)>;

  // With LoopPlan::pauses, `pause` is called while every actor is held and the weights are still:
  // between rounds under lockstep, and under sync before a batch at which an evaluation is due.
  // There is a `pool` under self-play.
  Updater(const RunContext& run, Engine& engine, const EvalSettings& eval, Pause pause,
          OpponentPool* pool);

  // Works until the run stops, and then applies what the mailboxes still hold.
  void Serve();

 private:
  bool HasWork() const;
  // Whether a copy of the weights is to be renewed.
  bool Due(std::optional<int64_t> every, int64_t period) const;
  void Work();
  void Apply(int actor);
  void RenewCopies();
  void DrawOpponent();
  // Has the actors of sync wait when something next falls due after `step`.
  void HoldAfter(int64_t step) const;

  const RunContext& run_;
  const LoopPlan& plan_;
  EvalSettings eval_;
  Engine& engine_;
  Pause pause_;
  OpponentPool* pool_;
  bool holds_;  // Whether it pauses the actors of sync.
  std::unique_ptr<gpu::Stream> stream_;
  std::unique_ptr<Optimizer> optimizer_;
  Track track_;
  int64_t target_period_;
  int64_t swap_period_;
  int64_t version_period_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_REDUCERS_UPDATER_H_
