// The learner's part in training: it applies the gradients that actors hand over, and refreshes
// the target network or the past opponent.
#ifndef HOGPEN_LEARNER_UPDATING_UPDATER_H_
#define HOGPEN_LEARNER_UPDATING_UPDATER_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "engines/engine.h"
#include "learner/layouts/layout.h"
#include "learner/self_play/opponent_pool.h"

namespace hogpen {

class Updater {
 public:
  // It may call what it is given, to let the actors go on before it returns.
  using Pause = std::function<void(const std::function<void()>& release)>;

  // Whether the run evaluates while its actors are held, so that it repeats exactly.
  static bool Pauses(const Config& config);

  // In such a run `pause` is called while every actor is held and the weights are still: between
  // rounds under lockstep, and under sync before a batch at which an evaluation is due. There is a
  // `pool` under self-play.
  Updater(const RunContext& run, Engine& engine, Pause pause, OpponentPool* pool = nullptr);

  // Works until the run stops, and then applies what the mailboxes still hold.
  void Serve();

 private:
  bool HasWork() const;
  bool TargetDue() const;
  void Work();
  void Apply(int actor);
  // Adds a version to the pool if one is due, and draws the next opponent.
  void SwapOpponent(int64_t steps);
  // Has the actors of sync wait when something next falls due after `step`.
  void HoldAfter(int64_t step) const;

  const RunContext& run_;
  const LearnSettings& settings_;
  Engine& engine_;
  Pause pause_;
  OpponentPool* pool_;
  bool holds_;  // Whether it pauses the actors of sync.
  std::unique_ptr<gpu::Stream> stream_;
  std::unique_ptr<Optimizer> optimizer_;
  Track track_;
  int64_t target_period_;
  int64_t version_period_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_UPDATING_UPDATER_H_
