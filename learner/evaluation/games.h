// What the games of an evaluation came to.
#ifndef HOGPEN_LEARNER_EVALUATION_GAMES_H_
#define HOGPEN_LEARNER_EVALUATION_GAMES_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/info_figures.h"

namespace hogpen {

// The policy's games in one seat against one opponent. The higher score wins.
struct Match {
  std::optional<int64_t> opponent;  // The steps of a past version. Empty for random play.
  int seat = 0;
  int wins = 0;
  int draws = 0;
  int losses = 0;

  int games() const { return wins + draws + losses; }
  double win_rate() const { return 1.0 * wins / games(); }
};

// For each of an environment's agents. Empty for one that took no part.
using AgentScores = std::vector<std::optional<double>>;

// Of the first agent in some games, before and after the discount's horizon.
struct RewardsByTime {
  struct Part {
    double rate() const { return steps > 0 ? sum / static_cast<double>(steps) : 0; }

    int64_t steps = 0;
    double sum = 0;
  };

  Part early;
  Part late;
};

// The means of the numbers in the environments' info: over all steps, and the last steps of games.
struct InfoMeans {
  std::map<std::string, double> all;
  std::map<std::string, double> final;
};

struct Games {
  InfoMeans MeanInfo() const;
  // Fills `scores` from `by_agent`.
  void SumUp();
  // Over the games in which each was the policy's.
  AgentScores MeanByAgent() const;

  std::vector<double> scores;  // Of each game: the mean over the policy's agents that took part.
  int cut_short = 0;  // Those that lasted eval.max_steps, and count with the score that they had.
  std::vector<AgentScores> by_agent;
  bool opposed = false;  // Whether the policy had only seat i % 2 of game i.
  std::vector<Match> matches;
  RewardsByTime rewards;
  std::map<std::string, InfoFigures> info;
  size_t opening = 0;  // A hash of the observations that the first round began with.
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_EVALUATION_GAMES_H_
