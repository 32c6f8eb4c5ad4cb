// What an evaluation asks of whatever plays its games. One thread uses it at a time, but any may
// ask for its progress.
#ifndef HOGPEN_LEARNER_EVALUATION_GAME_PLAYER_H_
#define HOGPEN_LEARNER_EVALUATION_GAME_PLAYER_H_

#include <cstdint>
#include <functional>
#include <optional>

#include "actors/telemetry/tally.h"
#include "common/random.h"
#include "learner/evaluation/games.h"

namespace hogpen {

struct GamesProgress {
  int64_t over = 0;
  int64_t steps = 0;
};

class GamePlayer {
 public:
  using Cancel = std::function<bool()>;

  GamePlayer() = default;
  GamePlayer(const GamePlayer&) = delete;
  GamePlayer& operator=(const GamePlayer&) = delete;
  virtual ~GamePlayer() = default;

  // With the snapshot's weights. Empty if `cancel` says to give up. If the environments fail it
  // throws RunError, and the next call starts new ones.
  virtual std::optional<Games> Play(int games, StreamKey key, const Cancel& cancel) = 0;
  // Of the last call of Play: when its environments were ready, by Now(), and how far it is.
  double ready_at() const { return ready_at_; }
  GamesProgress progress() const { return {over_.get(), steps_.get()}; }

  // How many cores play so many games.
  virtual int WorkersFor(int /*games*/) const { return 1; }

  // Ahead of a Play of so many games, and before any actor starts.
  virtual void StartEnvironments(int games) = 0;
  // Blocks while the environments close. Play would start new ones.
  virtual void CloseEnvironments() {}

  // The steps of a game that count as early in Games::rewards.
  void set_horizon(double steps) { horizon_ = steps; }

 protected:
  // A game's `step` counts from 1.
  void CountStep(int64_t step, double reward, Games& played) {
    RewardsByTime::Part& part =
        static_cast<double>(step) <= horizon_ ? played.rewards.early : played.rewards.late;
    ++part.steps;
    part.sum += reward;
    steps_.Add(1);
  }

  double horizon_ = 0;
  double ready_at_ = 0;
  Tally<int64_t> over_;
  Tally<int64_t> steps_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_EVALUATION_GAME_PLAYER_H_
