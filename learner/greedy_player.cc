#include "learner/greedy_player.h"

#include <algorithm>

#include "actors/action_choice.h"

namespace hogpen {

GreedyPlayer::GreedyPlayer(const EnvironmentKind& kind, Engine& engine, const BatchSpec& batch,
                           int64_t max_steps, Track track)
    : envs_(batch.count),
      action_count_(kind.actions),
      outputs_(engine.model().architecture().outputs()),
      max_steps_(max_steps),
      track_(track),
      // The second half takes the last observations of episodes, which nothing reads.
      observations_(engine.MakeInputBuffer({.rows = int64_t{2} * envs_})),
      predictor_(engine.MakePredictor({.max_rows = envs_, .weights = Weights::kSnapshot})),
      actions_(envs_),
      transitions_(envs_),
      batch_(kind.make(batch)) {}

std::optional<std::vector<double>> GreedyPlayer::Play(
    int games, StreamKey key, const Cancel& cancel,
    const std::function<void(EnvironmentBatch&)>& watch) {
  std::vector<double> scores;
  // In rounds, as taking the first games to end would favour short ones.
  bool played = true;
  for (; played && std::ssize(scores) < games; key.index += envs_) {
    track_.Switch(Activity::kEnvironment);
    batch_->Finish();  // A step that was given up on.
    batch_->Reset(key, observations_->bytes(0, envs_));
    played = PlayRound(std::min<int>(envs_, games - std::ssize(scores)), cancel, watch, scores);
  }
  track_.Switch(Activity::kWaiting);
  if (!played) return std::nullopt;
  return scores;
}

bool GreedyPlayer::PlayRound(int games, const Cancel& cancel,
                             const std::function<void(EnvironmentBatch&)>& watch,
                             std::vector<double>& scores) {
  scores.resize(scores.size() + games);
  const std::span<double> round = std::span(scores).last(games);
  std::vector<bool> over(games);
  for (int64_t step = 0; step < max_steps_ && std::ranges::count(over, true) < games; ++step) {
    if (cancel()) return false;
    if (watch) watch(*batch_);
    track_.Switch(Activity::kInference);
    predictor_->Submit(Rows{observations_.get(), 0, envs_});
    predictor_->Finish();
    track_.Switch(Activity::kEnvironment);
    for (int env = 0; env < envs_; ++env) {
      actions_[env] = GreedyAction(predictor_->outputs().subspan(env * outputs_, action_count_));
    }
    batch_->Step(actions_, transitions_, observations_->bytes(0, envs_),
                 observations_->bytes(envs_, envs_));
    while (!batch_->Ready()) {
      if (cancel()) return false;
      batch_->Wait();
    }
    for (int env = 0; env < games; ++env) {
      if (over[env]) continue;
      const auto& [outcome, score] = transitions_[env];
      round[env] = score.value_or(round[env] + outcome.reward);
      over[env] = score.has_value();
    }
  }
  return true;
}

}  // namespace hogpen
