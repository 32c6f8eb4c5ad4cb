// What a batch with several agents is shown as: their identities, and rewards after they have left.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "envs/batch/batch_description.h"
#include "envs/batch/batch_vector.h"

namespace hogpen {
namespace {

using ::testing::ElementsAre;

// The scout leaves with the first of three steps, which costs it 1. The last pays each agent 5.
class Mission : public BatchEnvironment {
 public:
  void Reset(std::span<const int32_t> /*envs*/, std::span<const uint64_t> /*seeds*/,
             const BatchTables& tables) override {
    steps_ = 0;
    for (const int slot : {0, 1}) {
      static_cast<float*>(tables.observations[0])[slot] = 7;
      static_cast<float*>(tables.observations[1])[slot] = 9;
    }
  }
  void Step(int /*count*/, const BatchTables& tables) override {
    const bool last = ++steps_ == 3;
    const float prize = last ? 5 : 0;
    tables.slots[0] = {.reward = steps_ == 1 ? -1 : prize, .terminated = steps_ == 1, .idle = true};
    tables.slots[1] = {.reward = prize, .terminated = last};
  }

 private:
  int steps_ = 0;
};

EnvironmentKind MissionKind(Config config, bool takes_turns = false) {
  const BatchSpec spec{.observations = {{.name = "seen", .shape = {1}},
                                        {.name = "secret", .shape = {1}, .critic_only = true}},
                       .actions = {{.kind = ArraySpec::Kind::kDiscrete, .sizes = {2}}},
                       .agents = {"scout", "base"},
                       .takes_turns = takes_turns};
  return BatchKind(
      DescribeBatch(spec), [](int /*count*/) { return std::make_unique<Mission>(); }, config);
}

// The scout's outcome at each step of two games, or "-".
std::vector<std::string> ScoutsOutcomes(bool takes_turns) {
  const auto batch = MissionKind({}, takes_turns).make({});
  batch->Reset({});
  std::vector<std::string> lines;
  for (int step = 0; step < 6; ++step) {
    batch->Step(1);
    const Transition& scout = batch->tables().transitions[0];
    std::string& line =
        lines.emplace_back(scout.pending ? "-" : fmt::to_string(scout.outcome.reward));
    if (scout.outcome.terminated) line += " ends";
    if (scout.score) line += fmt::format(" scores {}", *scout.score);
  }
  return lines;
}

TEST(BatchAgentsTest, ALastActionWaitsForTheRewardsThatFollow) {
  EXPECT_THAT(ScoutsOutcomes(/*takes_turns=*/true),
              ElementsAre("-", "-", "4 ends scores 4", "-", "-", "4 ends scores 4"));
  EXPECT_THAT(ScoutsOutcomes(/*takes_turns=*/false),
              ElementsAre("-1 ends", "-", "- scores 4", "-", "-", "4 ends scores 4"));
}

TEST(BatchAgentsTest, ThePolicySeesWhichAgentItIs) {
  const auto batch = MissionKind({}).make({});
  batch->Reset({});
  const Table& seen = batch->tables().observations;
  EXPECT_THAT(seen.column<float>(0), ElementsAre(7, 7));
  EXPECT_THAT(seen.column<int64_t>(1), ElementsAre(0, 1));
  EXPECT_THAT(seen.column<float>(2), ElementsAre(9, 9));

  Config blind;
  blind.agents.identity = false;
  EXPECT_EQ(MissionKind(blind).observations.leaves().size(), 2);
}

}  // namespace
}  // namespace hogpen
