#include "learner/evaluation/agent_results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "common/suggestion.h"

namespace hogpen {
namespace {

constexpr size_t kMostShown = 12;

}  // namespace

AgentResults::AgentResults(std::vector<std::string> agent_names, const Games& games)
    : names(std::move(agent_names)), matches(games.matches) {
  if (!names.empty()) returns = games.MeanByAgent();
}

void AgentResults::AddTo(nlohmann::ordered_json& object) const {
  using Json = nlohmann::ordered_json;
  for (size_t i = 0; i < names.size(); ++i) {
    object["agent_returns"][names[i]] = returns[i] ? Json(*returns[i]) : Json();
  }
  for (const Match& match : matches) {
    object["matches"].push_back(
        {{"opponent", match.opponent ? Json(*match.opponent) : Json("random")},
         {"seat", names[match.seat]},
         {"wins", match.wins},
         {"draws", match.draws},
         {"losses", match.losses},
         {"win_rate", match.win_rate()}});
  }
}

std::vector<std::pair<std::string, double>> AgentResults::Scalars() const {
  std::vector<std::pair<std::string, double>> scalars;
  for (size_t i = 0; i < names.size(); ++i) {
    if (returns[i]) scalars.emplace_back("agent_return/" + names[i], *returns[i]);
  }
  for (const Match& match : matches) {
    const char* const version = match.opponent == matches.back().opponent ? "newest" : "oldest";
    scalars.emplace_back(
        fmt::format("win_rate/{}/{}", match.opponent ? version : "random", names[match.seat]),
        match.win_rate());
  }
  return scalars;
}

std::vector<std::pair<std::string, std::string>> AgentResults::Describe() const {
  std::vector<std::pair<std::string, std::string>> rows;
  for (const Match& match : matches) {
    if (match.seat == 0) {
      rows.emplace_back("wins", match.opponent
                                    ? fmt::format("against itself at step {}: ", *match.opponent)
                                    : "against random play: ");
    }
    rows.back().second +=
        fmt::format("{}{:.1f}% as {} ({} drawn, {} lost)", match.seat == 0 ? "" : ", ",
                    100 * match.win_rate(), Quoted(names[match.seat]), match.draws, match.losses);
  }
  if (names.empty() || !matches.empty()) return rows;
  std::vector<std::string> figures;
  for (size_t i = 0; i < names.size() && i < kMostShown; ++i) {
    figures.push_back(Quoted(names[i]) +
                      (returns[i] ? fmt::format(" {:.4g}", *returns[i]) : " took no part"));
  }
  if (names.size() > kMostShown)
    figures.push_back(fmt::format("and {} more", names.size() - kMostShown));
  return {{"agents", fmt::to_string(fmt::join(figures, ", "))}};
}

}  // namespace hogpen
