#include "learner/teams/team_figures.h"

#include <algorithm>
#include <map>

namespace hogpen {
namespace {

// The weighted means of some named figures, each over the teams that have it.
class Means {
 public:
  void Add(const std::string& name, double value, int agents) {
    auto& [sum, weight] = sums_[name];
    sum += value * agents;
    weight += agents;
  }
  void Add(const std::map<std::string, double>& values, int agents) {
    for (const auto& [name, value] : values) Add(name, value, agents);
  }

  std::map<std::string, double> All() const {
    std::map<std::string, double> means;
    for (const auto& [name, each] : sums_) means[name] = each.first / each.second;
    return means;
  }

 private:
  std::map<std::string, std::pair<double, double>> sums_;
};

template <typename T>
void Append(const std::vector<T>& from, std::vector<T>& to) {
  to.insert(to.end(), from.begin(), from.end());
}

}  // namespace

Sample Combined(const std::vector<OfTeam<Sample>>& teams) {
  Sample all;
  Means recent;
  for (const auto& [name, agents, sample] : teams) {
    all.seconds = std::max(all.seconds, sample.seconds);
    all.totals += sample.totals;
    for (const auto& [key, sums] : sample.info) all.info[key] += sums;
    if (!sample.recent) continue;
    recent.Add({{"return", sample.recent->mean_return}, {"length", sample.recent->mean_length}},
               agents);
  }
  all.totals.reports = 0;
  if (auto means = recent.All(); !means.empty()) all.recent = {means["return"], means["length"]};
  return all;
}

Evaluation Combined(const std::vector<OfTeam<Evaluation>>& teams) {
  Evaluation all;
  Means returns;
  Means info;
  Means final_info;
  for (const auto& [name, agents, own] : teams) {
    all.steps += own.steps;
    all.episodes = own.episodes;
    all.cut_short = std::max(all.cut_short, own.cut_short);
    Append(own.agents.names, all.agents.names);
    Append(own.agents.returns, all.agents.returns);
    all.figures[name + "/return"] = own.mean_return;
    for (const auto& [key, value] : own.figures.empty() ? own.info.final : own.figures)
      all.figures.emplace(name + "/" + key, value);
    returns.Add({{"return", own.mean_return}, {"score", own.score}}, agents);
    info.Add(own.info.all, agents);
    final_info.Add(own.info.final, agents);
  }
  all.mean_return = returns.All()["return"];
  all.score = returns.All()["score"];
  all.info = {info.All(), final_info.All()};
  return all;
}

Games Combined(const std::vector<OfTeam<Games>>& teams) {
  Games all;
  for (const auto& [name, agents, games] : teams) {
    all.cut_short = std::max(all.cut_short, games.cut_short);
    all.by_agent.resize(games.by_agent.size());
    for (size_t i = 0; i < games.by_agent.size(); ++i) Append(games.by_agent[i], all.by_agent[i]);
    for (const auto& [key, figures] : games.info) all.info[key] += figures;
  }
  all.SumUp();
  return all;
}

RunResult Combined(const std::vector<OfTeam<RunResult>>& teams) {
  // Of those that ended alike, the last says why the run did.
  const auto& worst = *std::ranges::max_element(teams, {}, [](const OfTeam<RunResult>& team) {
    return std::pair(team.figures.status, team.figures.end.seconds);
  });
  RunResult all = worst.figures;
  if (all.status == RunStatus::kFailed) all.reason += " (team " + worst.name + ")";
  all.cautions.clear();
  all.limit.reset();
  all.bottleneck.reset();
  std::vector<OfTeam<Sample>> ends;
  std::vector<OfTeam<Evaluation>> evaluations;
  std::ranges::fill(all.actors, ActorResult());
  for (const auto& [name, agents, own] : teams) {
    ends.push_back({name, agents, own.end});
    if (own.eval) evaluations.push_back({name, agents, *own.eval});
    for (const std::string& caution : own.cautions) all.cautions.push_back(name + ": " + caution);
    all.actors.resize(std::max(all.actors.size(), own.actors.size()));
    for (size_t i = 0; i < own.actors.size(); ++i) all.actors[i].steps += own.actors[i].steps;
  }
  all.end = Combined(ends);
  all.eval.reset();
  if (evaluations.size() == teams.size()) all.eval = Combined(evaluations);
  return all;
}

}  // namespace hogpen
