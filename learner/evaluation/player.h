// Plays whole games in environments that the host steps. Unless told to sample, it takes the
// policy's most likely action.
#ifndef HOGPEN_LEARNER_EVALUATION_PLAYER_H_
#define HOGPEN_LEARNER_EVALUATION_PLAYER_H_

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/telemetry/timeline.h"
#include "common/config/config.h"
#include "engines/engine.h"
#include "envs/vector_environment.h"
#include "learner/evaluation/acting_policy.h"
#include "learner/evaluation/game_player.h"
#include "models/interface/input_normalizer.h"
#include "models/interface/model_interface.h"
#include "models/interface/recurrent_state.h"

namespace hogpen {

// More environments in Python at once would gain little.
inline constexpr int kMostEvaluationEnvs = 25;
inline constexpr int kMostEnvsOnGpu = 1024;

// That any one of a run's evaluations plays.
inline int MostGames(const EvalSettings& eval) {
  return std::max(eval.final_episodes, eval.every ? eval.episodes : 1);
}

// The environments of a resolved run's evaluations.
VectorSpec EvaluationVector(const Config& config, const EnvironmentKind& kind);

// How many such vectors they may have. Any but Python's would step on the player's own thread.
int EvaluationWorkers(const Config& config);

// A round is one game in each environment of a vector, and each of its workers has a vector.
class Player final : public GamePlayer {
 public:
  using Watch = std::function<void(VectorEnvironment&)>;

  Player(const EnvironmentKind& kind, const ModelInterface& interface, Engine& engine,
         const VectorSpec& batch, int64_t max_steps, int workers = 1, Track track = {});
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;
  ~Player() override { CloseEnvironments(); }

  std::optional<Games> Play(int games, StreamKey key, const Cancel& cancel) override {
    return Play(games, key, cancel, nullptr);
  }
  // `watch` sees the environments before each step.
  std::optional<Games> Play(int games, StreamKey key, const Cancel& cancel, const Watch& watch);
  int WorkersFor(int games) const override;

  // From now on it draws actions from the policy, whose model must have a distribution's heads.
  void Sample() {
    own_.emplace(interface_, normalizer_, &engine_, Weights::kSnapshot, slots(), true);
  }

  // From now on the policy has only seat i % 2 of game i, in a game of two. The other is played by
  // the engine's online weights, or without one at random.
  void Face(Engine* opponent) {
    opponent_.emplace(interface_, normalizer_, opponent, Weights::kOnline, slots(), true);
  }

  void StartEnvironments(int games) override;  // In the background.
  void CloseEnvironments() override;

 private:
  // A worker's vector, and the round that it plays.
  struct Court {
    RecurrentState state;
    std::unique_ptr<VectorEnvironment> batch;
    int first = 0;     // The number of its first game.
    int stepping = 0;  // How many environments. Only native ones can leave some out.
    int64_t steps = 0;
    std::vector<bool> over;          // For each game. Empty between rounds.
    std::vector<Random> streams;     // For each slot.
    std::vector<std::string> names;  // Of its vector's numbers of info.
  };

  int slots() const { return envs_ * agents_; }
  bool Opposes(int64_t game, int agent) const { return opponent_ && game % 2 != agent; }
  // Returns false if it is cancelled.
  bool PlayRounds(StreamKey key, const Cancel& cancel, const Watch& watch, Games& played);
  void BeginRound(Court& court, int games, StreamKey key);
  // Takes in the reset or the step that has finished. Returns whether the round goes on.
  bool Collect(Court& court, Games& played);
  void CountInfo(const Court& court, int env, Games& played) const;
  size_t HashObservations(const Court& court) const;
  // Takes a step's transitions into an environment's scores. Returns whether its game is over.
  bool Score(Court& court, int env, AgentScores& scores) const;
  // Fills the environments' table of actions.
  void Act(Court& court);

  EnvironmentKind kind_;
  const ModelInterface& interface_;
  Engine& engine_;
  const SharedModel& model_;
  InputNormalizer normalizer_{model_.architecture().input()};
  VectorSpec spec_;
  int envs_;
  int agents_;
  int64_t max_steps_;
  Track track_;
  std::optional<ActingPolicy> own_;  // Always set.
  std::optional<ActingPolicy> opponent_;
  std::vector<int32_t> listed_;
  std::deque<Court> courts_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_EVALUATION_PLAYER_H_
