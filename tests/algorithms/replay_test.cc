#include "algorithms/replay/replay.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "algorithms/replay/priorities.h"
#include "common/process/child_process.h"
#include "common/random.h"

namespace hogpen {
namespace {

constexpr int kStack = 3;
constexpr int kWords = 512;  // Of a frame. Most of a writer's time goes into copying them.
using Frames = std::array<int64_t, size_t{kStack} * kWords>;

ReplayShape Shape(int lanes, int64_t capacity) {
  return {lanes, capacity, kStack, kWords * sizeof(int64_t), sizeof(int64_t)};
}

// Steps that check themselves. Each word of a frame is 100 * episode + time, and so is the action
// taken there. Its reward is the time. An episode's number decides how it ends.
int64_t LengthOf(int64_t episode) { return 1 + (episode % 7); }
bool Terminates(int64_t episode) { return episode % 2 == 0; }

Frames FramesAt(int64_t episode, int64_t time) {
  Frames frames{};
  for (int64_t i = 0; i < kStack; ++i) {
    std::fill_n(&frames[i * kWords], kWords,
                (100 * episode) + std::max<int64_t>(0, time + 1 + i - kStack));
  }
  return frames;
}

void Play(const Replay& replay, int lane, int64_t episode) {
  Frames frames = FramesAt(episode, 0);
  const Observed observed{reinterpret_cast<const std::byte*>(frames.data())};
  replay.Start(lane, observed);
  for (int64_t time = 0; time < LengthOf(episode); ++time) {
    const int64_t action = (100 * episode) + time;
    const TakenStep step{&action, static_cast<float>(time)};
    if (time + 1 == LengthOf(episode) && Terminates(episode)) return replay.Terminate(lane, step);
    frames = FramesAt(episode, time + 1);
    replay.Continue(lane, step, observed);
  }
}

struct Drawn {
  Frames before{};
  Frames after{};
  int64_t action = 0;
  ReplayedStep step{reinterpret_cast<std::byte*>(before.data()),
                    reinterpret_cast<std::byte*>(after.data()), &action};
};

constexpr ReturnSpan kSpan{.steps = 3, .gamma = 0.5F, .reward_clip = INFINITY};

// Returns how many rewards it has summed, or 0 if it is no part of an episode.
int64_t SoundSteps(const Drawn& drawn) {
  const int64_t episode = drawn.action / 100;
  const int64_t time = drawn.action % 100;
  if (drawn.before != FramesAt(episode, time)) return 0;
  float reward = 0;
  float discount = 1;
  for (int64_t steps = 1; steps <= std::min<int64_t>(kSpan.steps, LengthOf(episode) - time);
       ++steps) {
    reward += discount * static_cast<float>(time + steps - 1);
    discount *= time + steps == LengthOf(episode) && Terminates(episode) ? 0 : kSpan.gamma;
    if (drawn.step.discount != discount) continue;
    const bool follows = discount == 0 || drawn.after == FramesAt(episode, time + steps);
    return follows && drawn.step.reward == reward ? steps : 0;
  }
  return 0;
}

TEST(Replay, SumsRewardsUpToAnEpisodesEndAndBootstrapsOnlyFromATruncation) {
  const Replay replay(Shape(1, 200));
  int64_t played = 0;
  for (int64_t episode = 1; episode <= 14; played += LengthOf(episode++)) Play(replay, 0, episode);
  // Each frame once, and a stack at each start.
  EXPECT_EQ(replay.newest(0), played + (int64_t{14} * kStack));

  Drawn drawn;
  for (int64_t number = 1; number <= replay.newest(0); ++number) {
    if (!replay.Read(0, number, kSpan, drawn.step)) continue;
    EXPECT_EQ(SoundSteps(drawn),
              std::min<int64_t>(3, LengthOf(drawn.action / 100) - (drawn.action % 100)));
    --played;
  }
  EXPECT_EQ(played, 0);
}

TEST(Replay, NoRowIsTornOrCrossesAnEpisodesEndOver200Kills) {
  constexpr int kLanes = 2;
  // So small that readers and writers meet in one slot all the time.
  const Replay replay(Shape(kLanes, 24));
  Priorities priorities(replay);
  Random random(1);
  Drawn drawn;
  std::array<std::optional<ChildProcess>, kLanes> writers;
  int64_t rows = 0;
  for (int64_t kills = -kLanes; kills < 200; ++kills) {
    const auto lane = static_cast<int>((kills + kLanes) % kLanes);
    writers.at(lane).reset();
    const int64_t written = replay.newest(lane);
    writers.at(lane).emplace([&]() -> int {
      for (int64_t episode = (kills + kLanes + 1) * 1'000'000'000;; ++episode)
        Play(replay, lane, episode);
    });
    for (int i = 0; i < 200 || replay.newest(lane) == written; ++i) {
      priorities.CatchUp();
      if (!priorities.Draw(random, kSpan, drawn.step)) continue;
      ASSERT_GT(SoundSteps(drawn), 0) << "action " << drawn.action;
      ++rows;
    }
  }
  EXPECT_GT(rows, 1000);
}

TEST(Replay, AMillionStepsOfAtariTakeUnder8Gigabytes) {
  const ReplayShape atari{.lanes = 8,
                          .capacity = 125'000,
                          .stack = 4,
                          .frame_bytes = int64_t{84} * 84,
                          .action_bytes = 4};
  EXPECT_LT(atari.bytes(), 7.1e9);
}

TEST(Priorities, DrawsInProportionAndGivesNewStepsTheHighest) {
  const Replay replay(Shape(3, 40));
  for (int lane = 0; lane < 3; ++lane) Play(replay, lane, 6 + (7 * lane));
  Priorities priorities(replay);
  priorities.CatchUp();
  Random random(2);
  Drawn drawn;
  const auto priority = [](int64_t action) {
    return action / 100 == 27 ? 12.0 : static_cast<double>(action % 13);
  };
  for (int i = 0; i < 1000; ++i) {
    const std::optional<Priorities::Place> place = priorities.Draw(random, kSpan, drawn.step);
    priorities.Set(place.value(), priority(drawn.action));
  }
  Play(replay, 1, 27);
  priorities.CatchUp();

  constexpr int kDraws = 50'000;
  std::vector<int> counts(2800);
  for (int i = 0; i < kDraws; ++i) {
    ASSERT_TRUE(priorities.Draw(random, kSpan, drawn.step));
    ++counts.at(drawn.action);
  }
  std::vector<int> actions;
  double total = 0;
  for (const int episode : {6, 13, 20, 27}) {
    for (int time = 0; time < 7; ++time)
      total += priority(actions.emplace_back((100 * episode) + time));
  }
  for (const int action : actions) {
    const double expected = kDraws * priority(action) / total;
    EXPECT_NEAR(counts[action], expected, 4 * std::sqrt(expected)) << action;
  }
}

}  // namespace
}  // namespace hogpen
