// What envs/vector_environment.h promises, for every kind of environment. A case is a line of
// Cases().
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "envs/registry.h"
#include "envs/vector_environment.h"
#include "keys/config_reader.h"
#include "models/interface/model_interface.h"

namespace hogpen {
namespace {

enum class Ending : uint8_t { kEither, kTerminated, kTruncated, kBoth };

struct Case {
  std::string name;
  std::string yaml;  // The entries of a flow map.
  bool draws = false;
  int length = 0;       // Of every episode, if they all have one.
  bool counts = false;  // An observation's first value is the number of its episode's steps.
  Ending ending = Ending::kEither;  // What the environment itself reports.
  bool lives = false;               // Some episodes end without a score.
  int steps = 100;                  // Enough for random play to finish a game.
};

// For an environment that counts to 5.
Case Counter(const std::string& name, const std::string& yaml, Ending ending, bool draws) {
  return {name, yaml, draws, /*length=*/5, /*counts=*/true, ending};
}

// For an environment with every kind of space, and a mask.
Case Nested(const std::string& name, const std::string& factory, const std::string& kwargs) {
  return {name, "env: 'gym:worlds:" + factory +
                    "', gym: {path: tests/gym, kwargs: {kind: nested, " + kwargs + "}}"};
}

std::vector<Case> Cases() {
  const auto plugin = [](const std::string& library, const std::string& options) {
    return "env: 'plugin:tests/plugins/" + library + "', plugin.options: " + options;
  };
  const auto gym = [](const std::string& factory, const std::string& kwargs) {
    return "env: 'gym:subjects:" + factory + "', gym: {path: tests/gym, kwargs: {" + kwargs + "}}";
  };
  return {
      {.name = "gym_cartpole", .yaml = "env: 'gym:CartPole-v1'", .draws = true},
      {.name = "gym_minatar", .yaml = "env: 'gym:MinAtar/Breakout-v0'", .draws = true},
      {.name = "gym_atari",
       .yaml = "env: 'gym:ALE/Breakout-v5', gym.kwargs: {max_num_frames_per_episode: 400}",
       .draws = true,
       .lives = true,
       .steps = 105},
      Counter("gym_terminated", gym("Counter", "ending: terminate"), Ending::kTerminated, true),
      Counter("gym_truncated", gym("Counter-v0", "ending: truncate"), Ending::kTruncated, true),
      Counter("gym_both", gym("Counter", "ending: terminate truncate"), Ending::kBoth, true),
      Counter("gym_same_step", gym("vector", "mode: SameStep"), Ending::kTruncated, false),
      Counter("gym_no_autoreset", gym("vector", "mode: Disabled"), Ending::kTruncated, false),
      Counter("gym_next_step", gym("vector", "mode: NextStep"), Ending::kTruncated, false),
      Counter("gym_next_step_wrapped", gym("vector", "mode: NextStep, wrapped: true"),
              Ending::kTruncated, false),
      {.name = "catch", .yaml = "env: catch", .draws = true, .length = 23},
      {.name = "cartpole", .yaml = "env: cartpole", .draws = true},
      {.name = "cartpole_positions", .yaml = "env: cartpole_positions", .draws = true},
      {.name = "bricks", .yaml = "env: bricks", .draws = true, .steps = 400},
      {.name = "source",
       .yaml = "env: 'source:examples/source/rocket.h'",
       .draws = true,
       .steps = 201},
      {.name = "source_parts", .yaml = "env: 'source:tests/headers/bazaar.h'", .counts = true},
      {.name = "source_agents",
       .yaml = "env: 'source:examples/source/tug.h', header.options: {steps: 6}",
       .length = 6,
       .ending = Ending::kTruncated},
      {.name = "source_turns",
       .yaml = "env: 'source:tests/headers/nim.h'",
       .ending = Ending::kTerminated},
      {.name = "compiled_image",
       .yaml = "env: 'gym:maze:Maze', gym.path: [examples/compiled, python]",
       .draws = true},
      {.name = "compiled_masks",
       .yaml = "env: 'gym:warehouse:Warehouse', gym.path: [examples/compiled, python]",
       .length = 60,
       .ending = Ending::kTruncated},
      {.name = "pendulum",
       .yaml = "env: pendulum",
       .draws = true,
       .length = 200,
       .ending = Ending::kTruncated,
       .steps = 201},
      {.name = "gym_pendulum",
       .yaml = "env: 'gym:Pendulum-v1'",
       .draws = true,
       .length = 200,
       .ending = Ending::kTruncated,
       .steps = 201},
      Nested("gym_nested", "Recorder", "mask: observation"),
      Nested("gym_nested_same_step", "vector", "mode: SameStep, mask: info"),
      Nested("gym_nested_next_step", "vector", "mode: NextStep, mask: method"),
      Nested("gym_nested_wrapped", "vector", "mode: NextStep, wrapped: true, mask: info"),
      Counter("envpool", "env: 'envpool:Counter-v0', gym.path: tests/gym", Ending::kTruncated,
              true),
      {.name = "agents_leave_and_join", .yaml = "env: 'pettingzoo:games', gym.path: tests/gym"},
      {.name = "agents_take_turns", .yaml = "env: 'pettingzoo:games:Turns', gym.path: tests/gym"},
      {.name = "agents_differ",
       .yaml = "env: 'pettingzoo:games:Unlike', gym.path: tests/gym, agents.state: true",
       .length = 1},
      {.name = "simple_spread",
       .yaml = "env: 'pettingzoo:mpe2.simple_spread_v4'",
       .draws = true,
       .length = 25,
       .ending = Ending::kTruncated,
       .steps = 30},
      {.name = "batch_example", .yaml = "env: 'plugin:examples/plugin/libmeet.so'", .draws = true},
      {.name = "batch_in_turn",
       .yaml = plugin("libtable.so", "''"),
       .length = 3,
       .ending = Ending::kTruncated},
      {.name = "plugin_example", .yaml = "env: 'plugin:examples/plugin/libgrid.so'", .draws = true},
      Counter("plugin_terminated", plugin("libcounter.so", "terminate"), Ending::kTerminated, true),
      Counter("plugin_truncated", plugin("libcounter.so", "truncate"), Ending::kTruncated, true),
      Counter("plugin_both", plugin("libcounter.so", "terminate truncate"), Ending::kBoth, true),
      Counter("plugin_uint8", plugin("libblind.so", "spec 3 3 5 1 truncate"), Ending::kTruncated,
              false),
  };
}

void PrintTo(const Case& c, std::ostream* out) { *out << c.yaml; }

constexpr int kEnvs = 3;

// An observation in brief.
struct Sight {
  size_t hash = 0;
  float first = 0;

  bool operator==(const Sight&) const = default;
};

// One action of one agent, with what it saw when it was next to act. A history starts with a moment
// that has only `seen`.
struct Moment {
  Sight seen;
  float reward = 0;
  bool terminated = false;
  bool truncated = false;
  std::optional<double> score;
  Sight last;  // Only where the episode was truncated and no more.

  bool ended() const { return terminated || truncated; }
  bool operator==(const Moment&) const = default;
};
using History = std::vector<Moment>;

struct ActorScript {
  StreamKey key = {.seed = 1};
  int steps = 0;                    // 0 for the case's.
  int last_count = kEnvs;           // The environments that take the last step.
  int others_shift = 0;             // Above 0, the others act unlike the first environment.
  std::byte background{0xFF};       // What the tables hold before each call. As a float, NaN.
  std::function<void()> each_step;  // Called before it.
};

class EveryEnvironment : public testing::TestWithParam<Case> {
 protected:
  struct Subject {
    EnvironmentKind kind;
    std::unique_ptr<VectorEnvironment> batch;
  };

  // A case's tests share a batch, since some take seconds to make. Reset must hide that.
  static std::map<std::string, Subject>& Subjects() {
    static std::map<std::string, Subject> subjects;
    return subjects;
  }
  static void TearDownTestSuite() { Subjects().clear(); }

  void SetUp() override {
    subject_ = &Subjects()[GetParam().name];
    if (subject_->batch) return;
    Config config = ParseConfig("{task: learn, " + GetParam().yaml + "}", "case");
    subject_->kind = FindEnvironment(config);
    subject_->batch = kind().make({.count = kEnvs, .masks = kind().has_masks});
  }

  const EnvironmentKind& kind() const { return subject_->kind; }

  // Each slot's history under random actions: the first agent's in each environment come first.
  std::vector<History> Play(const ActorScript& script = {}) {
    return Play(script, *subject_->batch);
  }

  std::vector<History> Play(const ActorScript& script, VectorEnvironment& batch) const {
    const StepTables& tables = batch.tables();
    const ModelInterface interface(kind().observations, kind().actions, kind().has_masks,
                                   /*normalizes=*/true);
    const auto cover = [&] {
      for (const Table* table : {&tables.observations, &tables.last_observations}) {
        std::ranges::fill(table->bytes(), script.background);
      }
      std::ranges::fill(tables.transitions, Transition{{NAN, true, true}, NAN});
    };
    cover();
    batch.Reset(script.key);
    EXPECT_TRUE(batch.Ready());
    const int agents = kind().agents();
    std::vector<History> histories(kEnvs * agents, History(1));
    const auto record = [&](int slot, bool stepped) {
      History& history = histories[(slot % agents * kEnvs) + (slot / agents)];
      const Transition& transition = tables.transitions[slot];
      if (const Outcome& outcome = transition.outcome; stepped && !transition.pending) {
        history.push_back({.reward = outcome.reward,
                           .terminated = outcome.terminated,
                           .truncated = outcome.truncated});
        if (outcome.cut_short())
          history.back().last = Look(interface, tables.last_observations, slot);
      }
      if (stepped && transition.score) history.back().score = transition.score;
      if (!transition.idle) history.back().seen = Look(interface, tables.observations, slot);
      EXPECT_TRUE(kind().sits_out || !(transition.idle || (stepped && transition.pending)));
    };
    for (int slot = 0; slot < kEnvs * agents; ++slot) record(slot, /*stepped=*/false);

    Random policy(0);
    for (int left = script.steps > 0 ? script.steps : GetParam().steps; left > 0; --left) {
      if (script.each_step) script.each_step();
      const int count = left == 1 ? script.last_count : kEnvs;
      const uint64_t draw = policy.Bits();
      for (int slot = 0; slot < kEnvs * agents; ++slot) {
        if (tables.transitions[slot].idle) continue;
        Act(interface.actions, tables, slot, draw + (slot >= agents ? script.others_shift : 0));
      }
      cover();
      batch.Step(count);
      batch.Finish();
      for (int slot = 0; slot < count * agents; ++slot) record(slot, /*stepped=*/true);
    }
    return histories;
  }

 private:
  // Any legal action, by `seed`.
  static void Act(const ActionDecoder& decoder, const StepTables& tables, int env, uint64_t seed) {
    const Distribution& policy = decoder.distribution();
    std::vector<int32_t> choices(policy.choices);
    std::vector<float> sample(policy.continuous);
    Random random(seed);
    policy.DrawAny(StepTables::Mask(tables.observations, env), random, choices.data(),
                   sample.data());
    decoder.Decode(choices.data(), sample.data(), tables.actions, env);
  }

  // The hash is of every column, the mask's too.
  Sight Look(const ModelInterface& interface, const Table& table, int env) const {
    std::string bytes;
    for (int column = 0; column < std::ssize(table.columns()); ++column) {
      bytes.append(table.row<char>(column, env), table.columns()[column].row_bytes());
    }
    std::vector<float> values(ElementCount(interface.observations.input().shape));
    interface.observations.Encode(table, env, std::as_writable_bytes(std::span(values)));
    EXPECT_TRUE(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }));
    return {std::hash<std::string>()(bytes),
            std::round(values.front() / kind().observations.leaves().front().scale)};
  }

  Subject* subject_ = nullptr;
};

TEST_P(EveryEnvironment, WritesWholeObservations) {
  EXPECT_EQ(Play({.background = std::byte{0}}), Play());
}

TEST_P(EveryEnvironment, DependsOnItsKeyAloneHoweverOftenItIsReset) {
  const std::vector<History> first = Play();
  for (const StreamKey& other : {StreamKey{.seed = 2},
                                 {.seed = 1, .purpose = Purpose::kFinalEvaluation},
                                 {.seed = 1, .actor = 1},
                                 {.seed = 1, .restart = 1},
                                 {.seed = 1, .index = kEnvs}}) {
    EXPECT_NE(Play({.key = other}), first);
  }
  Play({.steps = 3});
  EXPECT_EQ(Play(), first);
}

TEST_P(EveryEnvironment, KeepsTheEnvironmentsOfABatchApart) {
  const std::vector<History> alike = Play();
  // They take the same actions, but draw their own numbers.
  EXPECT_NE(alike[0], alike[1]);
  EXPECT_NE(alike[1], alike[2]);
  const std::vector<History> shifted = Play({.others_shift = 1});
  EXPECT_EQ(shifted[0], alike[0]);
  EXPECT_NE(shifted[1], alike[1]);
}

TEST_P(EveryEnvironment, StepsFewerThanAllAndIsResetAfterwards) {
  const std::vector<History> whole = Play({.steps = 10});
  const std::vector<History> partial = Play({.steps = 10, .last_count = 2});
  EXPECT_EQ(partial[0], whole[0]);
  EXPECT_EQ(partial[1], whole[1]);
  EXPECT_EQ(Play({.steps = 10}), whole);
}

TEST_P(EveryEnvironment, ScoresAGameWithTheSumOfItsRewards) {
  int games = 0;
  int lives = 0;
  for (const History& history : Play()) {
    double total = 0;
    for (const Moment& moment : history) {
      total += moment.reward;
      // An agent that has left may still be waiting for its game to end.
      lives += moment.ended() && !moment.score && &moment != &history.back() ? 1 : 0;
      if (!moment.score) continue;
      EXPECT_TRUE(moment.ended());
      EXPECT_NEAR(*moment.score, total, 1e-4 * (1 + std::abs(total)));
      total = 0;
      ++games;
    }
  }
  EXPECT_GT(games, 0);
  EXPECT_EQ(lives > 0, GetParam().lives);
}

TEST_P(EveryEnvironment, EndsAndRestartsEpisodesAtNoCostInSteps) {
  const Case& c = GetParam();
  int endings = 0;
  for (const History& history : Play()) {
    for (int step = 0, age = 0; step < std::ssize(history); ++step, ++age) {
      SCOPED_TRACE(step);
      const Moment& moment = history[step];
      if (c.length > 0) {
        ASSERT_EQ(moment.ended(), age == c.length);
      }
      if (moment.ended()) {
        ++endings;
        if (c.ending != Ending::kEither) {
          ASSERT_EQ(moment.terminated, c.ending != Ending::kTruncated) << "termination wins";
        }
        if (c.counts && !moment.terminated) {
          ASSERT_EQ(moment.last.first, age) << "a truncation gives the true last observation";
        }
        age = 0;
      }
      if (c.counts) {
        ASSERT_EQ(moment.seen.first, age);
      }
    }
  }
  EXPECT_GT(endings, 0);
}

TEST_P(EveryEnvironment, DrawsWithoutChangingWhatHappens) {
  EXPECT_GT(kind().steps_per_second, 0);
  const std::unique_ptr<VectorEnvironment> batch =
      kind().make({.count = kEnvs, .pictures = true, .masks = kind().has_masks});
  std::vector<Picture> pictures;
  const auto draw = [&] {
    if (std::optional<Picture> picture = batch->Draw()) pictures.push_back(std::move(*picture));
  };
  EXPECT_EQ(Play({.steps = 12, .each_step = draw}, *batch), Play({.steps = 12}));
  ASSERT_EQ(pictures.size(), GetParam().draws ? 12U : 0U);
  bool moves = false;
  for (const Picture& picture : pictures) {
    EXPECT_EQ(picture.width, pictures.front().width);
    EXPECT_EQ(std::ssize(picture.rgb), 3 * picture.width * pictures.front().height);
    moves |= picture.rgb != pictures.front().rgb;
  }
  EXPECT_EQ(moves, GetParam().draws);
}

INSTANTIATE_TEST_SUITE_P(AllKinds, EveryEnvironment, testing::ValuesIn(Cases()),
                         [](const auto& info) { return info.param.name; });

TEST(CasesTest, CoverEveryBuiltInEnvironment) {
  for (const std::string& name : EnvironmentNames()) {
    EXPECT_THAT(Cases(), testing::Contains(testing::Field(&Case::yaml, "env: " + name)));
  }
}

}  // namespace
}  // namespace hogpen
