#include "learner/self_play/matches.h"

#include <iterator>
#include <vector>

#include "engines/registry.h"

namespace hogpen {
namespace {

void CountResults(const Games& games, std::optional<int64_t> opponent,
                  std::vector<Match>& matches) {
  for (int seat = 0; seat < 2 && seat < std::ssize(games.scores); ++seat) {
    Match& match = matches.emplace_back(Match{opponent, seat});
    for (size_t game = seat; game < games.scores.size(); game += 2) {
      const double lead = games.scores[game] - games.by_agent[game][1 - seat].value_or(0);
      ++(lead > 0 ? match.wins : (lead < 0 ? match.losses : match.draws));
    }
  }
}

}  // namespace

Matches::Matches(const Config& config, const Architecture& architecture, const OpponentPool& pool,
                 Player& player)
    : pool_(pool),
      player_(player),
      model_(architecture, config.seed),
      engine_(LoadEngine(*config.engine, /*on_gpu=*/false)({.model = &model_})) {}

// The player must not outlive the engine with a predictor of it.
Matches::~Matches() { player_.Face(nullptr); }

std::optional<Games> Matches::Play(int games, StreamKey key, const Player::Cancel& cancel) {
  OpponentPool::Versions versions = pool_.versions();
  if (versions.size() > 2) versions.erase(std::next(versions.begin()), std::prev(versions.end()));

  player_.Face(nullptr);
  std::optional<Games> result = player_.Play(games, key, cancel);
  if (!result) return std::nullopt;
  CountResults(*result, std::nullopt, result->matches);
  for (const auto& [steps, weights] : versions) {
    engine_->SetWeights(Weights::kOnline, *weights);
    player_.Face(engine_.get());
    const std::optional<Games> played = player_.Play(games, key, cancel);
    if (!played) return std::nullopt;
    CountResults(*played, steps, result->matches);
  }
  return result;
}

}  // namespace hogpen
