// Scripted PettingZoo games, whose rules are in tests/gym/games.py, step by step.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "envs/registry.h"
#include "keys/config_reader.h"

namespace hogpen {
namespace {

using ::testing::ElementsAre;

// What each step gives each agent of the second of two environments, in which agent n always takes
// action n: the reward or "-", how it ends, the score, and the first value that it sees if it acts.
std::vector<std::string> Transcript(const std::string& game, int steps) {
  Config config = ParseConfig(
      "{task: learn, gym.path: tests/gym, env: 'pettingzoo:games:" + game + "'}", "case");
  const EnvironmentKind kind = FindEnvironment(config);
  const auto batch = kind.make({.count = 2});
  const StepTables& tables = batch->tables();
  batch->Reset({});
  std::vector<std::string> lines;
  for (int step = 0; step < steps; ++step) {
    for (int slot = kind.agents(); slot < 2 * kind.agents(); ++slot)
      *tables.actions.row<int64_t>(0, slot) = slot - kind.agents();
    batch->Step(2);
    batch->Finish();
    std::string& line = lines.emplace_back();
    for (int slot = kind.agents(); slot < 2 * kind.agents(); ++slot) {
      const Transition& transition = tables.transitions[slot];
      line += line.empty() ? "" : " | ";
      line += transition.pending ? "-" : fmt::to_string(transition.outcome.reward);
      if (transition.outcome.terminated) line += " terminated";
      if (transition.outcome.cut_short())
        line += fmt::format(" truncated at {}", *tables.last_observations.row<float>(0, slot));
      if (transition.score) line += fmt::format(" scores {}", *transition.score);
      if (!transition.idle)
        line += fmt::format(" sees {}", *tables.observations.row<float>(0, slot));
    }
  }
  return lines;
}

TEST(AgentsTest, ThoseThatLeaveAndJoinGetTheRewardsOfTheirOwnSteps) {
  EXPECT_THAT(Transcript("Shifts", 5),
              ElementsAre("10 sees 1 | 111 sees 1 | - sees 1",
                          "20 terminated | 121 sees 2 | 222 sees 2", "- | 131 sees 3 | 232 sees 3",
                          "- scores 30 sees 0 | 141 truncated at 4 scores 504 sees 0 | 242 "
                          "truncated at 4 scores 696",
                          "10 sees 1 | 111 sees 1 | - sees 1"));
}

TEST(AgentsTest, ARewardOnTheOthersMoveGoesToTheLastAction) {
  EXPECT_THAT(Transcript("Turns", 6),
              ElementsAre("- | - sees 1", "- | 21 sees 2", "510 sees 3 | -", "40 sees 4 | -",
                          "50 terminated scores 600 sees 0 | 931 truncated at 5 scores 952",
                          "- | - sees 1"));
}

}  // namespace
}  // namespace hogpen
