// The results of an environment's several agents, as files and people get them.
#ifndef HOGPEN_LEARNER_EVALUATION_AGENT_RESULTS_H_
#define HOGPEN_LEARNER_EVALUATION_AGENT_RESULTS_H_

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <utility>
#include <vector>

#include "learner/evaluation/games.h"

namespace hogpen {

// All of it is empty for an environment of one agent.
struct AgentResults {
  AgentResults() = default;
  AgentResults(std::vector<std::string> agent_names, const Games& games);

  // Adds "agent_returns" and "matches" to an object, where there are any.
  void AddTo(nlohmann::ordered_json& object) const;
  // For TensorBoard.
  std::vector<std::pair<std::string, double>> Scalars() const;
  // Rows of a summary, each with its label.
  std::vector<std::pair<std::string, std::string>> Describe() const;

  std::vector<std::string> names;
  AgentScores returns;
  std::vector<Match> matches;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_EVALUATION_AGENT_RESULTS_H_
