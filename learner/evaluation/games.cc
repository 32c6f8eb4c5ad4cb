#include "learner/evaluation/games.h"

namespace hogpen {

void Games::SumUp() {
  for (size_t game = 0; game < by_agent.size(); ++game) {
    double sum = 0;
    int count = 0;
    for (size_t agent = 0; agent < by_agent[game].size(); ++agent) {
      if (!by_agent[game][agent] || (opposed && game % 2 != agent)) continue;
      sum += *by_agent[game][agent];
      ++count;
    }
    scores.push_back(count > 0 ? sum / count : 0);
  }
}

InfoMeans Games::MeanInfo() const {
  InfoMeans means;
  for (const auto& [name, figures] : info) {
    if (figures.count > 0) means.all[name] = figures.sum / figures.count;
    if (figures.final_count > 0) means.final[name] = figures.final_sum / figures.final_count;
  }
  return means;
}

AgentScores Games::MeanByAgent() const {
  AgentScores means(by_agent.front().size());
  for (size_t agent = 0; agent < means.size(); ++agent) {
    double sum = 0;
    int count = 0;
    for (size_t game = 0; game < by_agent.size(); ++game) {
      if (!by_agent[game][agent] || (opposed && game % 2 != agent)) continue;
      sum += *by_agent[game][agent];
      ++count;
    }
    if (count > 0) means[agent] = sum / count;
  }
  return means;
}

}  // namespace hogpen
