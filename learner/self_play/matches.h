// The evaluation of a game of two: against random play, and against the pool's oldest and newest.
#ifndef HOGPEN_LEARNER_SELF_PLAY_MATCHES_H_
#define HOGPEN_LEARNER_SELF_PLAY_MATCHES_H_

#include <memory>
#include <optional>

#include "common/config/config.h"
#include "learner/evaluation/player.h"
#include "learner/self_play/opponent_pool.h"

namespace hogpen {

// One thread uses it at a time.
class Matches {
 public:
  // Past versions play on the CPU, with a model of their own. `pool` and `player` outlive it.
  Matches(const Config& config, const Architecture& architecture, const OpponentPool& pool,
          Player& player);
  Matches(const Matches&) = delete;
  Matches& operator=(const Matches&) = delete;
  ~Matches();

  // As Player::Play, for each opponent. The scores are those against random play.
  std::optional<Games> Play(int games, StreamKey key, const Player::Cancel& cancel);

 private:
  const OpponentPool& pool_;
  Player& player_;
  SharedModel model_;
  std::unique_ptr<Engine> engine_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SELF_PLAY_MATCHES_H_
