#include "engines/replay/replay.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <set>
#include <tuple>
#include <vector>

#include "common/process/child_process.h"
#include "common/spaces/table.h"
#include "engines/replay/draw_view.h"
#include "engines/team.h"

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
  replay.view().Store<OneThread>(lane, {.slot = {.observes = true}, .next = observed});
  for (int64_t time = 0; time < LengthOf(episode); ++time) {
    const int64_t action = (100 * episode) + time;
    const Ending last = Terminates(episode) ? Ending::kTerminated : Ending::kTruncated;
    const SlotStep slot{.reward = static_cast<float>(time),
                        .ending = time + 1 == LengthOf(episode) ? last : Ending::kNone,
                        .fresh = false};
    frames = FramesAt(episode, time + 1);
    replay.view().Store<OneThread>(lane, {slot, &action, 0, observed, observed});
  }
}

struct Drawn {
  Frames before{};
  Frames after{};
  int64_t action = 0;
  float reward = 0;
  float discount = 0;
};

constexpr int kSteps = 3;
constexpr ReturnRule kReturns{.gamma = 0.5F};

// Draws one step at a time.
class Drawer {
 public:
  explicit Drawer(const Replay& replay)
      : view_{.replay = replay.view(),
              .n_step = kSteps,
              .priority = 1,
              .rows = reinterpret_cast<std::byte*>(&drawn_),
              .row_bytes = sizeof(Drawn),
              .next_at = sizeof(Frames),
              .labels = labels_.View(),
              .listed = &listed_,
              .leaves = &leaf_,
              .drawn = &priority_,
              .ages = &age_},
        sums_(view_.tree.LayOut(replay.shape().lanes * replay.shape().capacity)),
        seen_(replay.shape().lanes) {
    view_.tree.sums = sums_.data();
    view_.tree.seen = seen_.data();
    view_.tree.highest = &highest_;
  }

  const DrawView& view() const { return view_; }
  void CatchUp() const { view_.tree.CatchUp<OneThread>(view_.replay); }

  // Null if there is no step.
  const Drawn* Draw() {
    view_.Draw<OneThread>(++draws_, 0, kReturns);
    drawn_.action = *labels_.row<int64_t>(DrawView::kChoices);
    drawn_.reward = *labels_.row<float>(DrawView::kReward);
    drawn_.discount = *labels_.row<float>(DrawView::kDiscount);
    return Counts(listed_) ? &drawn_ : nullptr;
  }

  // Of the step that was drawn last.
  void SetPriority(float priority) const { view_.Prioritize<OneThread>(&priority); }

 private:
  Table labels_{{{"reward"}, {"discount"}, {"weight"}, {"choices", ColumnType::kInt64}}, 1};
  Drawn drawn_;
  int32_t listed_ = 0;
  int64_t leaf_ = 0;
  double priority_ = 0;
  int32_t age_ = 0;
  double highest_ = 1;
  int64_t draws_ = 0;
  DrawView view_;
  std::vector<double> sums_;
  std::vector<int64_t> seen_;
};

// Returns how many rewards it has summed, or 0 if it is no part of an episode.
int64_t SoundSteps(const Drawn& drawn) {
  const int64_t episode = drawn.action / 100;
  const int64_t time = drawn.action % 100;
  if (drawn.before != FramesAt(episode, time)) return 0;
  float reward = 0;
  float discount = 1;
  for (int64_t steps = 1; steps <= std::min<int64_t>(kSteps, LengthOf(episode) - time); ++steps) {
    reward += discount * static_cast<float>(time + steps - 1);
    discount *= time + steps == LengthOf(episode) && Terminates(episode) ? 0 : kReturns.gamma;
    if (drawn.discount != discount) continue;
    const bool follows = discount == 0 || drawn.after == FramesAt(episode, time + steps);
    return follows && drawn.reward == reward ? steps : 0;
  }
  return 0;
}

TEST(Replay, SumsRewardsUpToAnEpisodesEndAndBootstrapsOnlyFromATruncation) {
  const Replay replay(Shape(1, 200));
  int64_t played = 0;
  for (int64_t episode = 1; episode <= 14; played += LengthOf(episode++)) Play(replay, 0, episode);
  // Each frame once, and a stack at each start.
  EXPECT_EQ(replay.newest(0), played + (int64_t{14} * kStack));

  Drawer drawer(replay);
  drawer.CatchUp();
  std::set<int64_t> actions;
  for (int i = 0; i < 2000; ++i) {
    const Drawn* const drawn = drawer.Draw();
    ASSERT_NE(drawn, nullptr);
    EXPECT_EQ(SoundSteps(*drawn),
              std::min<int64_t>(kSteps, LengthOf(drawn->action / 100) - (drawn->action % 100)));
    actions.insert(drawn->action);
  }
  EXPECT_EQ(std::ssize(actions), played);
}

// Whether its frame is of one moment, and that the one after its action.
bool IsWhole(const ReplayShape& shape, const std::vector<int64_t>& entry) {
  const EntryHead& head = *reinterpret_cast<const EntryHead*>(entry.data());
  if (head.terminated) return true;
  const int64_t* const frame = &entry[shape.frame_at() / sizeof(int64_t)];
  const int64_t action = entry[sizeof(EntryHead) / sizeof(int64_t)];
  return std::count(frame, frame + kWords, head.back > 0 ? action + 1 : frame[0]) == kWords;
}

// A GPU has a team for each step.
TEST(Replay, ASequenceDrawnStepByStepIsTheOneDrawnWhole) {
  constexpr int kSequence = 6;
  struct Row {
    std::array<Frames, 2> observations{};
    float noise = 0;
    float flag = 0;
    bool operator==(const Row&) const = default;
  };
  const Replay replay(Shape(1, 200));
  for (int64_t episode = 1; episode <= 14; ++episode) Play(replay, 0, episode);
  Drawer drawer(replay);
  drawer.CatchUp();
  const auto draw = [&](int64_t update, const std::vector<int>& steps) {
    const Table labels({{"reward"},
                        {"discount"},
                        {"weight"},
                        {"choices", ColumnType::kInt64},
                        {"mask"},
                        {"next_mask"},
                        {"noise"}},
                       kSequence);
    std::vector<Row> rows(kSequence);
    std::vector<int32_t> listed(kSequence);
    std::vector<int64_t> leaves(kSequence);
    const StateCopy none;
    DrawView view = drawer.view();
    view.sequence = kSequence;
    view.burn_in = 2;
    view.noise = view.state_count = 1;
    view.states = &none;
    view.rows = reinterpret_cast<std::byte*>(rows.data());
    view.row_bytes = sizeof(Row);
    view.flag_at = offsetof(Row, flag);
    view.labels = labels.View();
    view.listed = listed.data();
    view.leaves = leaves.data();
    for (const int step : steps) view.Draw<OneThread>(update, 0, kReturns, step);
    return std::tuple(rows, listed, leaves,
                      std::vector(labels.bytes().begin(), labels.bytes().end()));
  };
  for (int64_t update = 0; update < 300; ++update)
    ASSERT_TRUE(draw(update, {DrawView::kAllSteps}) == draw(update, {5, 3, 0, 4, 1, 2})) << update;
}

TEST(Replay, NoRowIsTornOrCrossesAnEpisodesEndOver200Kills) {
  constexpr int kLanes = 2;
  // So small that a reader and a writer meet in one entry all the time.
  const Replay replay(Shape(kLanes, 24));
  Drawer drawer(replay);
  std::vector<int64_t> entry(replay.shape().entry_bytes() / sizeof(int64_t));
  int64_t entries = 0;
  int64_t rows = 0;
  for (int64_t kills = 1; kills <= 200; ++kills) {
    const auto lane = static_cast<int>(kills % kLanes);
    const int64_t written = replay.newest(lane);
    {
      const ChildProcess writer([&]() -> int {
        for (int64_t episode = (kills * 1'000'000'000) + 1;; ++episode) Play(replay, lane, episode);
      });
      // Saving reads while the writer runs.
      for (int i = 0; i < 200 || replay.newest(lane) == written; ++i) {
        if (!replay.ReadEntry(lane, replay.oldest(lane) + (i % 4),
                              reinterpret_cast<std::byte*>(entry.data()))) {
          continue;
        }
        ASSERT_TRUE(IsWhole(replay.shape(), entry)) << "entry " << entry[0];
        ++entries;
      }
    }
    // Draws wait for its replacement.
    Play(replay, lane, 7 * kills);
    drawer.CatchUp();
    for (int i = 0; i < 100; ++i) {
      const Drawn* const drawn = drawer.Draw();
      if (drawn == nullptr) continue;
      ASSERT_GT(SoundSteps(*drawn), 0) << "action " << drawn->action;
      ++rows;
    }
  }
  EXPECT_GT(entries, 1000);
  EXPECT_EQ(rows, 200 * 100);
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
  Drawer drawer(replay);
  drawer.CatchUp();
  const auto priority = [](int64_t action) {
    return action / 100 == 27 ? 12.0 : static_cast<double>(action % 13);
  };
  for (int i = 0; i < 1000; ++i) {
    const Drawn* const drawn = drawer.Draw();
    ASSERT_NE(drawn, nullptr);
    drawer.SetPriority(static_cast<float>(priority(drawn->action)));
  }
  Play(replay, 1, 27);
  drawer.CatchUp();

  constexpr int kDraws = 50'000;
  std::vector<int> counts(2800);
  for (int i = 0; i < kDraws; ++i) {
    const Drawn* const drawn = drawer.Draw();
    ASSERT_NE(drawn, nullptr);
    ++counts.at(drawn->action);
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
