#include "learner/teams/team_games.h"

#include <utility>

#include "actors/exchange/call_log.h"
#include "envs/gym/gym_vector.h"
#include "learner/teams/resolve_teams.h"
#include "learner/teams/shared_vector.h"

namespace hogpen {
namespace {

// One team's part of an evaluation's games. The others get their newest weights at each reset.
class OpposedVector : public VectorEnvironment {
 public:
  OpposedVector(std::shared_ptr<TeamGames> games, size_t evaluated, int team,
                const VectorSpec& spec)
      : games_(std::move(games)),
        team_(team),
        envs_(spec.count),
        vector_(games_->MakeVector(evaluated, spec)),
        stand_ins_(games_->teams()) {}

  const StepTables& tables() const override { return vector_->tables_of(team_); }
  std::span<const InfoNumber> info() const override { return vector_->info_of(team_); }
  bool Ready() override { return vector_->Ready(); }
  void Wait() override { vector_->Wait(); }
  std::optional<Picture> Draw() override { return vector_->Draw(); }

  void StartReset(StreamKey key) override {
    vector_->StartReset(key);
    for (int team = 0; team < games_->teams(); ++team) {
      if (team != team_)
        stand_ins_[team] = games_->MakeStandIn(team, /*evaluating=*/true, envs_, key);
    }
  }

  void Step(int count) override {
    for (int team = 0; team < games_->teams(); ++team) {
      if (team != team_) stand_ins_[team]->Act(vector_->tables_of(team));
    }
    vector_->Step(count);
  }

 private:
  std::shared_ptr<TeamGames> games_;
  int team_;
  int envs_;
  std::unique_ptr<TeamVector> vector_;
  std::vector<std::unique_ptr<StandIn>> stand_ins_;
};

}  // namespace

void TeamGames::Seat(std::vector<Plan>& teams) {
  teams_ = teams;
  sources_.resize(teams.size());
  for (int team = 0; team < std::ssize(teams); ++team) {
    left_.push_back(IsFrozen(teams[team].config));
    if (!left_.back() && first_learning_ == nullptr) first_learning_ = &teams_[team];
    for (size_t i = 0; i < teams[team].evaluated.size(); ++i) {
      teams[team].evaluated[i].kind.make = [games = shared_from_this(), i,
                                            team](const VectorSpec& spec) {
        return std::make_unique<OpposedVector>(games, i, team, spec);
      };
    }
  }
}

void TeamGames::SetWeights(int team, WeightSource source) {
  const std::scoped_lock lock(mutex_);
  sources_[team] = std::move(source);
}

std::unique_ptr<VectorEnvironment> TeamGames::Join(int team, const VectorSpec& spec) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<SharedVector>& place = vectors_[spec.key.index];
  if (!place) place = SharedVector::Start(shared_from_this(), spec, left_);
  const std::shared_ptr<SharedVector> vector = place;
  lock.unlock();
  return vector->Join(team);
}

void TeamGames::Leave(int team) {
  const std::scoped_lock lock(mutex_);
  left_[team] = true;
  for (const auto& [first, vector] : vectors_) vector->Leave(team);
}

std::unique_ptr<TeamVector> TeamGames::MakeVector(std::optional<size_t> evaluated,
                                                  const VectorSpec& spec) const {
  std::vector<GymTeam> parts;
  for (const Plan& plan : teams_) {
    const EnvironmentKind& kind = evaluated ? plan.evaluated[*evaluated].kind : *plan.environment;
    VectorSpec own = spec;
    own.masks = plan.task->Interface()->actions.distribution().masked;
    if (!evaluated) {
      own.keeps_last = plan.loop->batch.keeps_outcomes;
      own.numbers = plan.loop->batch.info.empty() ? 0 : kind.most_numbers();
    }
    parts.push_back({*kind.recipe, own});
  }
  return MakeGymVector(parts);
}

void TeamGames::MakeCalls(int64_t& made, TeamVector& vector, int envs) const {
  if (const auto& calls = first_learning_->loop->calls)
    calls->CatchUp(made, vector, envs * first_learning_->actors.agents);
}

std::unique_ptr<StandIn> TeamGames::MakeStandIn(int team, bool evaluating, int envs,
                                                StreamKey key) {
  const Plan& plan = teams_[team];
  // The return against an opponent that learns says little, so self-play scores against chance.
  const bool at_random =
      evaluating && plan.config.learn.self_play.enabled && !IsFrozen(plan.config);
  std::optional<TensorFile> weights;
  if (const std::scoped_lock lock(mutex_); sources_[team] && !at_random) weights = sources_[team]();
  // The host tells its streams from all others, and the actor tells the games' purposes apart.
  key.actor = static_cast<int>(std::exchange(key.purpose, Purpose::kAction));
  key.host = -2 - team;
  return std::make_unique<StandIn>(plan, weights ? &*weights : nullptr, envs, !evaluating, key);
}

}  // namespace hogpen
