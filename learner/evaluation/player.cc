#include "learner/evaluation/player.h"

#include <algorithm>

#include "actors/environment_share.h"
#include "common/clock.h"
#include "envs/validation.h"
#include "learner/evaluation/background_environment.h"

namespace hogpen {

VectorSpec EvaluationVector(const Config& config, const EnvironmentKind& kind) {
  const EvalSettings& eval = config.eval;
  int count = std::min(
      {kMostEvaluationEnvs, eval.final_episodes, eval.every ? eval.episodes : kMostEvaluationEnvs});
  // A simulator may exist only once in a process, or as often as training shows.
  if (!kind.built_in) count = std::min(count, EnvironmentShare(config, 0, 0).most / kind.agents());
  return {
      .count = count,
      .key = {.seed = static_cast<uint64_t>(config.seed), .purpose = Purpose::kFinalEvaluation}};
}

Player::Player(const EnvironmentKind& kind, const ModelInterface& interface, Engine& engine,
               const VectorSpec& batch, int64_t max_steps, Track track)
    : kind_(kind),
      interface_(interface),
      model_(engine.model()),
      state_(engine.model().architecture(), batch.count * kind.agents()),
      spec_(batch),
      envs_(batch.count),
      agents_(kind.agents()),
      outputs_(engine.model().architecture().outputs()),
      max_steps_(max_steps),
      track_(track),
      observations_(engine.MakeInputBuffer({.rows = envs_ * agents_})),
      predictor_(
          engine.MakePredictor({.max_rows = envs_ * agents_, .weights = Weights::kSnapshot})),
      choices_(interface.actions.distribution().choices),
      sample_(interface.actions.distribution().continuous),
      uniform_(outputs_),
      scratch_(interface.actions.distribution().logits) {
  spec_.masks = interface.actions.distribution().masked;
}

void Player::StartEnvironments() {
  if (!batch_) batch_ = MakeInBackground(kind_, spec_);
}

std::optional<Games> Player::Play(int games, StreamKey key, const Cancel& cancel,
                                  const std::function<void(VectorEnvironment&)>& watch) {
  Games result{.opposed = opponent_.has_value()};
  over_.Set(0);
  steps_.Set(0);
  // In rounds, as taking the first games to end would favour short ones.
  bool played = true;
  StartEnvironments();
  normalizer_.Freeze(model_.observation_moments().Get(SharedMoments::kSnapshot));
  try {
    track_.Switch(Activity::kWaiting);
    played = Await(cancel);  // The start, or a call that was given up on.
    ready_at_ = Now();
    for (; played && over_.get() < games; key.index += envs_) {
      track_.Switch(Activity::kEnvironment);
      batch_->StartReset(key);
      streams_.clear();
      // The host tells them from the streams of training.
      for (int slot = 0; slot < envs_ * agents_; ++slot) {
        streams_.emplace_back(StreamKey{.seed = key.seed,
                                        .purpose = Purpose::kAction,
                                        .host = -1,
                                        .index = (key.index * agents_) + slot});
      }
      played = Await(cancel) && PlayRound(std::min<int>(envs_, games - std::ssize(result.scores)),
                                          cancel, watch, result);
    }
  } catch (...) {
    batch_.reset();
    throw;
  }
  track_.Switch(Activity::kWaiting);
  if (!played) return std::nullopt;
  return result;
}

bool Player::Await(const Cancel& cancel) {
  for (; !batch_->Ready(); batch_->Wait()) {
    if (cancel()) return false;
  }
  return true;
}

void Player::Predict() {
  const StepTables& tables = batch_->tables();
  const int slots = envs_ * agents_;
  track_.Switch(Activity::kInference);
  for (int slot = 0; slot < slots; ++slot) {
    if (tables.transitions[slot].idle) continue;
    state_.Fill(observations_->bytes(slot), slot, [&](std::span<std::byte> encoded) {
      interface_.observations.Encode(tables.observations, slot, encoded);
      normalizer_.Apply(encoded);
    });
  }
  predictor_->Submit(Rows{observations_.get(), 0, slots});
  predictor_->Finish();
  state_.Advance(predictor_->outputs());
  if (!opponent_ || opponent_->predictor == nullptr) return;
  std::ranges::copy(observations_->bytes(0, slots), opponent_->inputs->bytes(0, slots).begin());
  opponent_->predictor->Submit(Rows{opponent_->inputs, 0, slots});
  opponent_->predictor->Finish();
}

void Player::Act(int64_t first) {
  Predict();
  track_.Switch(Activity::kEnvironment);
  const StepTables& tables = batch_->tables();
  const Distribution& policy = interface_.actions.distribution();
  for (int slot = 0; slot < envs_ * agents_; ++slot) {
    if (tables.transitions[slot].idle) {
      state_.Reset(slot);
      continue;
    }
    const bool opposes = Opposes(first + (slot / agents_), slot % agents_);
    const Predictor* const model = opposes ? opponent_->predictor : predictor_.get();
    const float* const outputs =
        model != nullptr ? &model->outputs()[slot * outputs_] : uniform_.data();
    const uint8_t* const mask = StepTables::Mask(tables.observations, slot);
    samples_ || opposes ? policy.Sample(outputs, mask, streams_[slot], scratch_.data(),
                                        choices_.data(), sample_.data())
                        : policy.Mode(outputs, mask, choices_.data(), sample_.data());
    interface_.actions.Decode(choices_.data(), sample_.data(), tables.actions, slot);
  }
}

bool Player::Score(int env, AgentScores& scores) {
  bool over = false;
  for (int agent = 0; agent < agents_; ++agent) {
    const Transition& transition = batch_->tables().transitions[(env * agents_) + agent];
    if (transition.outcome.ended()) state_.Reset((env * agents_) + agent);
    if (transition.score || transition.score_so_far) {
      scores[agent] = transition.score ? transition.score : transition.score_so_far;
    } else if (!transition.pending) {
      scores[agent] = scores[agent].value_or(0) + transition.outcome.reward;
    }
    over |= transition.score.has_value();
  }
  return over;
}

bool Player::PlayRound(int games, const Cancel& cancel,
                       const std::function<void(VectorEnvironment&)>& watch, Games& played) {
  const int64_t first = std::ssize(played.scores);
  played.by_agent.resize(first + games, AgentScores(agents_));
  std::vector<bool> over(games);
  state_.ResetAll();
  RequireValidObservations(kind_, batch_->tables(), envs_);
  for (int64_t step = 0; step < max_steps_ && std::ranges::count(over, true) < games; ++step) {
    if (cancel()) return false;
    if (watch) watch(*batch_);
    Act(first);
    batch_->Step(envs_);
    if (!Await(cancel)) return false;
    RequireValidStep(kind_, batch_->tables(), envs_);
    for (int env = 0; env < games; ++env) {
      if (over[env]) continue;
      over[env] = Score(env, played.by_agent[first + env]);
      steps_.Add(1);
      if (over[env]) over_.Add(1);
    }
  }
  for (int64_t game = first; game < first + games; ++game) {
    double sum = 0;
    int count = 0;
    for (int agent = 0; agent < agents_; ++agent) {
      if (Opposes(game, agent) || !played.by_agent[game][agent]) continue;
      sum += *played.by_agent[game][agent];
      ++count;
    }
    played.scores.push_back(sum / std::max(count, 1));
  }
  played.cut_short += static_cast<int>(std::ranges::count(over, false));
  over_.Set(std::ssize(played.scores));
  return true;
}

}  // namespace hogpen
