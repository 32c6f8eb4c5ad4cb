// The games that the teams of a run play together.
//
// In training, the actors that have one index in their teams share one vector, which steps once
// each of them has given its actions. A team's evaluation has games of its own, in which the other
// teams have stand-ins.
#ifndef HOGPEN_LEARNER_TEAMS_TEAM_GAMES_H_
#define HOGPEN_LEARNER_TEAMS_TEAM_GAMES_H_

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "learner/planning/resolve.h"
#include "learner/teams/stand_in.h"

namespace hogpen {

class SharedVector;

// After Seat, any thread may call it.
class TeamGames : public std::enable_shared_from_this<TeamGames> {
 public:
  using WeightSource = std::function<TensorFile()>;

  // Gives the teams' evaluations their games.
  void Seat(std::vector<Plan>& teams);

  // From where the team's stand-ins get their weights from now on. When this returns, the last
  // source is no longer in use. Until there is one they play at random.
  void SetWeights(int team, WeightSource source);

  // For an actor: its team's part of the vector that `spec` describes.
  std::unique_ptr<VectorEnvironment> Join(int team, const VectorSpec& spec);
  // None of the team's actors will act any more.
  void Leave(int team);

  int teams() const { return static_cast<int>(teams_.size()); }
  // Of the training environment, or of the one that evaluations play as number `evaluated`.
  std::unique_ptr<TeamVector> MakeVector(std::optional<size_t> evaluated,
                                         const VectorSpec& spec) const;
  // As CallLog::CatchUp, with the log of the first team that learns.
  void MakeCalls(int64_t& made, TeamVector& vector, int envs) const;
  std::unique_ptr<StandIn> MakeStandIn(int team, bool evaluating, int envs, StreamKey key);

 private:
  std::vector<Plan> teams_;
  const Plan* first_learning_ = nullptr;

  std::mutex mutex_;  // Guards the rest.
  std::vector<WeightSource> sources_;
  std::vector<bool> left_;
  std::map<int, std::shared_ptr<SharedVector>> vectors_;  // By their first environment.
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_TEAMS_TEAM_GAMES_H_
