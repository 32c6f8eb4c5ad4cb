#include "learner/evaluation/player.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <thread>

#include "actors/actor_plan.h"
#include "common/clock.h"
#include "common/config/env_prefixes.h"
#include "envs/validation.h"
#include "learner/evaluation/background_environment.h"

namespace hogpen {
namespace {

// Between looks at several workers, of which any may answer first.
constexpr auto kPause = std::chrono::microseconds(100);

constexpr int kMostNativeEnvs = 128;

}  // namespace

VectorSpec EvaluationVector(const Config& config, const EnvironmentKind& kind) {
  const EvalSettings& eval = config.eval;
  const EnvironmentShare share{ActorPlan(config)};
  const int training_count = share.most / kind.agents();
  const int fewest =
      std::min(eval.final_episodes, eval.every ? eval.episodes : eval.final_episodes);
  int count = std::min(kMostEvaluationEnvs, ((fewest - 1) / EvaluationWorkers(config)) + 1);
  if (kind.native || kind.gpu) {
    // Their steps cost little beside the trip to the model, so all games are played at once.
    count = std::min(MostGames(eval), kind.gpu ? kMostEnvsOnGpu : kMostNativeEnvs);
  }
  // A simulator may be able to exist only once in a process, unless training shows otherwise.
  if (!kind.native)
    count =
        std::min(count, training_count > 1 ? static_cast<int>(share.in_rank) / kind.agents() : 1);
  return {
      .count = count,
      .training_count = training_count,
      .key = {.seed = static_cast<uint64_t>(config.seed), .purpose = Purpose::kFinalEvaluation}};
}

int EvaluationWorkers(const Config& config) {
  return IsPythonEnv(config.env) && !config.steps_natively ? config.eval.workers : 1;
}

Player::Player(const EnvironmentKind& kind, const ModelInterface& interface, Engine& engine,
               const VectorSpec& batch, int64_t max_steps, int workers, Track track)
    : kind_(kind),
      interface_(interface),
      engine_(engine),
      model_(engine.model()),
      spec_(batch),
      envs_(batch.count),
      agents_(kind.agents()),
      max_steps_(max_steps),
      track_(track) {
  own_.emplace(interface, normalizer_, &engine, Weights::kSnapshot, slots(), /*samples=*/false);
  spec_.numbers = kind.most_numbers();
  spec_.masks = interface.actions.distribution().masked;
  for (int worker = 0; worker < workers; ++worker)
    courts_.push_back({.state = {model_.architecture(), envs_ * agents_}});
}

int Player::WorkersFor(int games) const {
  return std::min(static_cast<int>(courts_.size()), ((games - 1) / envs_) + 1);
}

void Player::StartEnvironments(int games) {
  for (int worker = 0; worker < WorkersFor(games); ++worker) {
    if (!courts_[worker].batch) courts_[worker].batch = MakeInBackground(kind_, spec_);
  }
}

void Player::CloseEnvironments() {
  std::vector<std::jthread> closing;
  for (size_t worker = 1; worker < courts_.size(); ++worker)
    closing.emplace_back([&batch = courts_[worker].batch] { batch.reset(); });
  courts_.front().batch.reset();
}

std::optional<Games> Player::Play(int games, StreamKey key, const Cancel& cancel,
                                  const Watch& watch) {
  Games played{.opposed = opponent_.has_value()};
  played.by_agent.resize(games, AgentScores(agents_));
  over_.Set(0);
  steps_.Set(0);
  normalizer_.Freeze(model_.observation_moments().Get(SharedMoments::kSnapshot));
  track_.Switch(Activity::kWaiting);
  bool finished = false;
  try {
    finished = PlayRounds(key, cancel, watch, played);
  } catch (...) {
    CloseEnvironments();
    throw;
  }
  track_.Switch(Activity::kWaiting);
  if (!finished) return std::nullopt;
  played.SumUp();
  return played;
}

// In rounds, as taking the first games to end would favour short ones. Which worker plays a round
// does not depend on timing, since an environment may carry something from game to game.
bool Player::PlayRounds(StreamKey key, const Cancel& cancel, const Watch& watch, Games& played) {
  const int games = static_cast<int>(played.by_agent.size());
  const int workers = WorkersFor(games);
  StartEnvironments(games);
  std::vector<Court*> open;
  for (int worker = 0; worker < workers; ++worker) {
    Court& court = *open.emplace_back(&courts_[worker]);
    court.first = worker * envs_;
    court.over.clear();
  }
  while (!open.empty()) {
    if (cancel()) return false;
    bool moved = false;
    for (Court* const court : open) {
      // One without a round may still be starting, or be at a call that was given up on.
      if (!court->batch->Ready()) continue;
      moved = true;
      if (court->over.empty()) {
        if (court->first == 0) ready_at_ = Now();
        BeginRound(*court, std::min(envs_, games - court->first), key);
      } else if (Collect(*court, played)) {
        if (watch) watch(*court->batch);
        Act(*court);
        court->batch->Step(court->stepping);
        ++court->steps;
      } else {
        court->first += workers * envs_;
      }
    }
    std::erase_if(open, [&](const Court* court) { return court->first >= games; });
    if (!moved)
      open.size() == 1 ? open.front()->batch->Wait() : std::this_thread::sleep_for(kPause);
  }
  return true;
}

void Player::BeginRound(Court& court, int games, StreamKey key) {
  track_.Switch(Activity::kEnvironment);
  key.index += court.first;
  court.batch->StartReset(key);
  court.state.ResetAll();
  court.steps = 0;
  court.names.clear();
  court.over.assign(games, false);
  court.stepping = kind_.native ? games : envs_;
  court.streams.clear();
  // The host tells them from the streams of training, and the actor tells the periodic evaluations'
  // from the final one's.
  for (int slot = 0; slot < envs_ * agents_; ++slot) {
    court.streams.emplace_back(StreamKey{.seed = key.seed,
                                         .purpose = Purpose::kAction,
                                         .host = -1,
                                         .actor = key.purpose == Purpose::kFinalEvaluation ? 0 : 1,
                                         .index = (key.index * agents_) + slot});
  }
}

bool Player::Collect(Court& court, Games& played) {
  if (court.steps == 0) {
    RequireValidObservations(kind_, court.batch->tables(), court.stepping);
    if (court.first == 0) played.opening = HashObservations(court);
    return true;
  }
  RequireValidStep(kind_, court.batch->tables(), court.stepping);
  kind_.LearnNames(*court.batch, court.names);
  for (int env = 0; env < std::ssize(court.over); ++env) {
    if (court.over[env]) continue;
    court.over[env] = Score(court, env, played.by_agent[court.first + env]);
    const Transition& first = court.batch->tables().transitions[int64_t{env} * agents_];
    CountStep(court.steps, first.pending ? 0 : first.outcome.reward, played);
    CountInfo(court, env, played);
    if (court.over[env]) over_.Add(1);
  }
  const int open = static_cast<int>(std::ranges::count(court.over, false));
  if (open > 0 && court.steps < max_steps_) return true;
  played.cut_short += open;
  over_.Add(open);
  court.over.clear();
  return false;
}

// A game that is cut short has a last step too.
void Player::CountInfo(const Court& court, int env, Games& played) const {
  const StepTables& tables = court.batch->tables();
  for (size_t i = 0; i < court.names.size(); ++i) {
    InfoFigures& figures = played.info[court.names[i]];
    for (int slot = env * agents_; slot < (env + 1) * agents_; ++slot)
      figures.Add(tables.numbers.row<double>(0, slot)[i],
                  court.over[env] || court.steps >= max_steps_);
  }
}

size_t Player::HashObservations(const Court& court) const {
  const StepTables& tables = court.batch->tables();
  const int64_t size = interface_.observations.input().observation_bytes();
  std::string rows(size * envs_ * agents_, '\0');
  for (int slot = 0; slot < envs_ * agents_; ++slot) {
    if (tables.transitions[slot].idle) continue;
    interface_.observations.Encode(
        tables.observations, slot,
        std::as_writable_bytes(std::span(rows)).subspan(slot * size, size));
  }
  return std::hash<std::string>()(rows);
}

void Player::Act(Court& court) {
  const StepTables& tables = court.batch->tables();
  const int stepped = court.stepping * agents_;
  track_.Switch(Activity::kInference);
  for (const bool opposing : {false, true}) {
    listed_.clear();
    for (int slot = 0; slot < stepped; ++slot) {
      if (!tables.transitions[slot].idle &&
          Opposes(court.first + (slot / agents_), slot % agents_) == opposing)
        listed_.push_back(slot);
    }
    if (listed_.empty()) continue;
    (opposing ? opponent_ : own_)->Act(tables, stepped, listed_, court.state, court.streams);
  }
  track_.Switch(Activity::kEnvironment);
}

bool Player::Score(Court& court, int env, AgentScores& scores) const {
  bool over = false;
  for (int agent = 0; agent < agents_; ++agent) {
    const Transition& transition = court.batch->tables().transitions[(env * agents_) + agent];
    if (!transition.pending && transition.outcome.ended())
      court.state.Reset((env * agents_) + agent);
    if (transition.score || transition.score_so_far) {
      scores[agent] = transition.score ? transition.score : transition.score_so_far;
    } else if (!transition.pending) {
      scores[agent] = scores[agent].value_or(0) + transition.outcome.reward;
    }
    over |= transition.score.has_value();
  }
  return over;
}

}  // namespace hogpen
