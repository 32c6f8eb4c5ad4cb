#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include "envs/bricks.h"
#include "envs/cartpole.h"
#include "envs/catch.h"
#include "envs/source/header_kind.h"
#include "envs/vector_environment.h"

namespace hogpen {
namespace {

// One environment, with its observations as floats.
struct Player {
  Player(const EnvironmentKind& kind, uint64_t seed)
      : batch(kind.make({})),
        seen(batch->tables().observations.column<float>(0)),
        last(batch->tables().last_observations.column<float>(0)) {
    batch->Reset({.seed = seed});
  }

  Transition Step(int64_t action) const {
    *batch->tables().actions.row<int64_t>(0) = action;
    batch->Step(1);
    batch->Finish();
    return batch->tables().transitions[0];
  }

  std::unique_ptr<VectorEnvironment> batch;
  std::span<const float> seen;
  std::span<const float> last;
};

int BallIndex(const Player& player) {
  return std::ranges::find(player.seen, 1.0F) - player.seen.begin();
}

TEST(CatchTest, EveryBallCanBeCaughtInExactly23Steps) {
  Player player(BuiltIn<Catch>(), 1);
  std::set<int> columns;
  for (int episode = 0; episode < 300; ++episode) {
    const int column = BallIndex(player);
    columns.insert(column);
    int paddle = 12;
    for (int row = 0; row < 23; ++row) {
      ASSERT_EQ(BallIndex(player), (row * 24) + column);
      ASSERT_THAT(player.seen.subspan((23 * 24) + paddle - 1, 3), testing::Each(1));
      ASSERT_EQ(std::accumulate(player.seen.begin(), player.seen.end(), 0.0F), 4);
      const int move = std::clamp(column - paddle, -1, 1);
      paddle = std::clamp(paddle + move, 1, 22);
      const Outcome outcome = player.Step(move + 1).outcome;
      ASSERT_EQ(outcome.terminated, row == 22);
      ASSERT_EQ(outcome.reward, row == 22 ? 1 : 0);
    }
  }
  EXPECT_EQ(columns.size(), 24U);
}

TEST(CatchTest, AStillPaddleCatchesThreeColumns) {
  Player player(BuiltIn<Catch>(), 2);
  for (int episode = 0; episode < 100; ++episode) {
    const int column = BallIndex(player);
    for (int row = 0; row < 22; ++row) player.Step(1);
    EXPECT_EQ(player.Step(1).outcome.reward, column >= 11 && column <= 13 ? 1 : -1);
  }
}

TEST(CartPoleTest, APushAcceleratesTheCartAndTipsThePoleBack) {
  Player player(BuiltIn<CartPole>(), 1);
  const std::vector<float> before(player.seen.begin(), player.seen.end());
  player.Step(1);
  // The equations of motion, linearised about the upright pole.
  const double angular = ((9.8 * before[2]) - (10 / 1.1)) / (0.5 * ((4.0 / 3) - (0.1 / 1.1)));
  const double linear = (10 - (0.05 * angular)) / 1.1;
  EXPECT_NEAR(player.seen[0], before[0] + (0.02 * before[1]), 1e-7);
  EXPECT_NEAR(player.seen[1], before[1] + (0.02 * linear), 1e-4);
  EXPECT_NEAR(player.seen[2], before[2] + (0.02 * before[3]), 1e-7);
  EXPECT_NEAR(player.seen[3], before[3] + (0.02 * angular), 5e-4);
}

TEST(CartPoleTest, AFallTerminatesAndTheTimeLimitTruncates) {
  Player player(BuiltIn<CartPole>(), 1);
  Transition end;
  do {
    end = player.Step(1);
  } while (!end.outcome.ended());
  EXPECT_TRUE(end.outcome.terminated);
  EXPECT_LT(player.last[2], -0.2094);

  do {
    const std::span<const float> s = player.seen;
    end = player.Step((0.1 * s[0]) + (0.5 * s[1]) + (10 * s[2]) + (2 * s[3]) > 0 ? 1 : 0);
  } while (!end.outcome.ended());
  EXPECT_FALSE(end.outcome.terminated);
  EXPECT_EQ(end.score, 500);
}

// In play, with the paddle in the middle.
Bricks BricksWithBall(float x, float y, float across, float down) {
  Bricks game{.x = x, .y = y, .across = across, .down = down};
  game.standing.fill(1);
  return game;
}

TEST(BricksTest, ABrickEarnsOneAndTurnsTheBallBack) {
  Random random(0);
  Bricks game = BricksWithBall(45, 106, 0, -4);
  EXPECT_EQ(game.Step(2, random).reward, 1);
  std::array<float, 118> seen{};
  game.Observe(seen.data());
  // Up to 102, a tick against the bottom row's third brick, and two down. The paddle is at 196.
  const std::array<float, 10> expected = {-8 / 180.0, 40 / 180.0, 1,           -0.75, -40 / 150.0,
                                          0,          1,          -151 / 90.0, 1,     1 / 108.0};
  EXPECT_THAT(std::span(seen).first(10), testing::Pointwise(testing::FloatNear(1e-6), expected));
  for (int i = 0; i < 108; ++i) EXPECT_EQ(seen[10 + i], i == (5 * 18) + 2 ? 0 : 1) << i;
}

TEST(BricksTest, WhereTheBallMeetsThePaddleSetsItsAngle) {
  Random random(0);
  for (const float offset : {-1.0F, -0.25F, 0.0F, 0.5F}) {
    Bricks game = BricksWithBall(180 + (24 * offset), 278, 0, 4);
    game.Step(1, random);
    EXPECT_FLOAT_EQ(game.across, 3.4F * offset);
    EXPECT_FLOAT_EQ(std::hypot(game.across, game.down), 4);
    EXPECT_LT(game.down, 0);
  }
  Bricks missed = BricksWithBall(205, 278, 0, 4);
  EXPECT_FALSE(missed.Step(1, random).terminated);
  EXPECT_EQ(missed.lives, 4);
  EXPECT_EQ(missed.y, 110);
}

TEST(BricksTest, HidingLosesFiveLivesAndFollowingTheBallClearsTheWall) {
  const Player player(BuiltIn<Bricks>(), 1);
  Transition end;
  while (!end.score) end = player.Step(player.seen[3] > 0 ? 0 : 2);
  EXPECT_TRUE(end.outcome.terminated);
  EXPECT_EQ(player.last[8], 0);

  double sum = 0;
  for (int game = 0; game < 20; ++game) {
    do {
      const float ahead = (90 * player.seen[7]) + (16 * player.seen[5]);
      end = player.Step(std::lround(std::clamp(ahead / 16, -1.0F, 1.0F)) + 1);
    } while (!end.score);
    EXPECT_EQ(*end.score, 108 - std::reduce(player.last.begin() + 10, player.last.end()));
    sum += *end.score;
  }
  EXPECT_GT(sum / 20, 90);
}

}  // namespace
}  // namespace hogpen
