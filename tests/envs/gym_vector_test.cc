// What is particular to gym: environments. environment_conformance_test.cc has the rest.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "common/error.h"
#include "envs/registry.h"
#include "envs/validation.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "models/interface/action_decoder.h"
#include "models/interface/observation_encoder.h"

namespace hogpen {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Config Parse(const std::string& yaml) {
  return ParseConfig("{task: learn, gym.path: tests/gym, " + yaml + "}", "run.yaml");
}

// One environment.
class Player {
 public:
  explicit Player(const std::string& yaml, bool pictures = false)
      : config(Parse(yaml)),
        kind(FindEnvironment(config)),
        encoder(kind.observations, /*skips_mask=*/false, /*floats=*/false),
        batch(kind.make({.pictures = pictures})) {
    batch->Reset({});
    RequireValidObservations(kind, batch->tables(), 1);
  }

  template <typename T = int64_t>
  Transition Step(std::type_identity_t<T> action) {
    *batch->tables().actions.row<T>(0) = action;
    batch->Step(1);
    batch->Finish();
    return batch->tables().transitions[0];
  }

  int actions() const { return static_cast<int>(kind.actions.MaskWidth()); }
  const InputSpec& input() const { return encoder.input(); }
  std::vector<float> seen() const { return Values(batch->tables().observations); }
  std::vector<float> last() const { return Values(batch->tables().last_observations); }

  Config config;
  EnvironmentKind kind;
  ObservationEncoder encoder;
  std::unique_ptr<VectorEnvironment> batch;

 private:
  std::vector<float> Values(const Table& table) const {
    std::vector<std::byte> row(input().row_bytes());
    encoder.Encode(table, 0, row);
    const int64_t count = ElementCount(input().shape);
    const auto* const bytes = reinterpret_cast<const uint8_t*>(row.data());
    const auto* const floats = reinterpret_cast<const float*>(row.data());
    if (input().type == InputType::kUint8) return {bytes, bytes + count};
    return {floats, floats + count};
  }
};

TEST(GymKeysTest, KeywordArgumentsKeepTheirCaseAndTypes) {
  const Config config = Parse(
      R"(env: 'gym:X', gym.kwargs: {Size: 010, size: 1_000, rate: 1e-5, half: -.5, zero: 0, far: .inf,
         map: 4x4, dot: ., e: e5, text: "3", yes: True, off: no, null_: None, empty: ,
         <<: {Size: 1, merged: [a, {B: "q\"\\\né"}]}})");
  EXPECT_EQ(config.gym.kwargs,
            R"({"Size": 10, "size": 1000, "rate": 1.0e-5, "half": -0.5, "zero": 0, )"
            R"("far": 1.0e+999, "map": "4x4", "dot": ".", "e": "e5", "text": "3", "yes": true, )"
            R"("off": false, "null_": null, "empty": null, )"
            R"("merged": ["a", {"B": "q\"\\\né"}]})");
  EXPECT_EQ(ParseConfig(ToYaml(config), "again").gym.kwargs, config.gym.kwargs);
}

TEST(GymKeysTest, RefuseWhatHasTheWrongFormOrNoEnd) {
  std::string doubling = "gym.kwargs: {a0: &a0 [x, x]";
  for (int i = 1; i < 25; ++i) doubling += fmt::format(", a{0}: &a{0} [*a{1}, *a{1}]", i, i - 1);
  for (const auto& [yaml, message] : std::vector<std::pair<std::string, std::string>>{
           {"gym.kwargs: [1]", "gym.kwargs must be a map"},
           {"gym.kwargs: {a: 1, a: 2}", "is given twice"},
           {"gym.kwargs: &self {a: *self}", "contains itself"},
           {doubling + "}", "over 64 KiB"},
           {"gym.wrappers: TimeLimit", "gym.wrappers must be a list"},
           {"gym.wrappers: [{A: {}, B: {}}]", "each wrapper is a name"},
           {"gym.wrappers: [{TimeLimit: 5}]", "must be a map"}}) {
    const std::string text = "env: 'gym:X', " + yaml;
    EXPECT_THAT([&] { Parse(text); }, ThrowsMessage<UsageError>(HasSubstr(message)));
  }
}

TEST(GymSpacesTest, ImagesBecomeChannelsFirst) {
  const std::string still = "env: 'gym:subjects:Still', gym.kwargs: ";
  const std::string image = still + "{shape: [2, 2, 3], dtype: uint8, high: 255}";
  const Player last(image);
  EXPECT_THAT(last.input().shape, ElementsAre(3, 2, 2));
  EXPECT_THAT(last.seen(), ElementsAre(0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11));
  EXPECT_FLOAT_EQ(last.input().scale, 1.0F / 255);

  const Player first(image + ", gym.channels_last: false, gym.scale: 2");
  EXPECT_THAT(first.input().shape, ElementsAre(2, 2, 3));
  EXPECT_THAT(first.seen(), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
  EXPECT_EQ(first.input().scale, 2);

  const Player stack(still + "{shape: [2, 3, 1, 2], dtype: float64}");
  EXPECT_THAT(stack.input().shape, ElementsAre(4, 3, 1));
  EXPECT_THAT(stack.seen(), ElementsAre(0, 2, 4, 1, 3, 5, 6, 8, 10, 7, 9, 11));

  const Player plane(still + "{shape: [1, 3], dtype: bool, high: 1}");
  EXPECT_THAT(plane.input().shape, ElementsAre(1, 1, 3));
  EXPECT_EQ(plane.input().type, InputType::kUint8);
  EXPECT_EQ(plane.input().scale, 1);
  EXPECT_THAT(plane.seen(), ElementsAre(0, 1, 1));
}

TEST(GymSpacesTest, WholeNumbersBecomeFloatsAndStatesOneHot) {
  EXPECT_THAT(Player("env: 'gym:subjects:Still', gym.kwargs: {shape: [3], dtype: int64}").seen(),
              ElementsAre(0, 1, 2));
  const std::string state = "env: 'gym:subjects:one_state', gym.kwargs: ";
  EXPECT_THAT(Player(state + "{state: 1}").seen(), ElementsAre(0, 0, 1, 0));
  EXPECT_THAT(
      [&] { Player(state + "{state: -2}"); },
      ThrowsMessage<RunError>(HasSubstr("outside its space: -2 at index 0, where it has -1 to 2")));
}

TEST(GymSpacesTest, ActionsBeginAtTheirStart) {
  Player player("env: 'gym:subjects:Counter-v0', gym.kwargs: {start: -1}");
  EXPECT_EQ(player.actions(), 3);
  EXPECT_EQ(player.kind.steps_per_second, 7);
  const ActionDecoder decoder(player.kind.actions, /*masked=*/false);
  for (const int32_t choice : {0, 2}) {
    const Table& actions = player.batch->tables().actions;
    decoder.Decode(&choice, nullptr, actions, 0);
    EXPECT_EQ(player.Step(*actions.row<int64_t>(0)).outcome.reward, choice - 1);
  }
}

TEST(GymFailureTest, NamesTheCause) {
  for (const auto& [fault, message] : std::vector<std::pair<std::string, std::string>>{
           {"exits", "exited with status 7"},
           {"quits", "SystemExit: 3"},
           {"dies_leaving_a_child", "was killed by SIGKILL"},
           {"hangs, deadlines.progress: 1", "silent for 1 s"},
           {"gives_four_values", "its step must return (observation, reward, terminated"},
           {"gives_another_shape", "shape (1,) and type float64, but its space has numbers in"},
           {"earns_text", "the reward 'much', which is not one number"}}) {
    const size_t comma = std::min(fault.find(','), fault.size());
    Player player(fmt::format("env: 'gym:subjects:Faulty', gym.kwargs: {{fault: {}}}{}",
                              fault.substr(0, comma), fault.substr(comma)));
    player.Step(0);
    player.Step(0);
    const auto names_it = AllOf(HasSubstr("gym:subjects:Faulty: "), HasSubstr(message));
    EXPECT_THAT([&] { player.Step(0); }, ThrowsMessage<RunError>(names_it));
    EXPECT_THAT([&] { player.batch->Ready(); }, ThrowsMessage<RunError>(names_it));
  }
}

TEST(AtariTest, ALostLifeEndsAnEpisodeButNotTheGame) {
  const std::string breakout = "env: 'gym:ALE/Breakout-v5'";
  Player lives(breakout);
  Player games(breakout + ", gym.episodic_life: false");
  EXPECT_THAT(lives.input().shape, ElementsAre(4, 84, 84));
  EXPECT_EQ(lives.input().type, InputType::kUint8);
  Random policy(1);
  int episodes = 0;
  for (Transition of_lives; !of_lives.score;) {
    const int action = policy.Below(lives.actions());
    of_lives = lives.Step(action);
    const Transition of_games = games.Step(action);
    ASSERT_EQ(lives.seen(), games.seen());
    ASSERT_EQ(of_lives.score, of_games.score);
    ASSERT_EQ(of_games.outcome.ended(), of_games.score.has_value());
    episodes += of_lives.outcome.terminated ? 1 : 0;
  }
  EXPECT_EQ(episodes, 5);
}

TEST(AtariTest, RewardsAreRawAndPicturesAreOfTheScreen) {
  Player player("env: 'gym:ALE/MsPacman-v5', gym.kwargs: {max_num_frames_per_episode: 600}", true);
  double total = 0;
  Transition transition;
  for (Random policy(1); !transition.score; total += transition.outcome.reward) {
    transition = player.Step(policy.Below(player.actions()));
    ASSERT_EQ(static_cast<int>(transition.outcome.reward) % 10, 0);  // A pellet is worth 10.
  }
  EXPECT_GT(total, 0);
  EXPECT_EQ(transition.score, total);
  EXPECT_TRUE(transition.outcome.truncated);
  EXPECT_NE(player.last(), player.seen());
  const Picture picture = player.batch->Draw().value_or(Picture{});
  EXPECT_EQ(std::pair(picture.width, picture.height), std::pair(160, 210));
}

TEST(CartPoleTest, MatchesGymnasiumTransitionForTransition) {
  struct Moment {
    int action;
    Transition transition;
    std::vector<float> seen;
    std::vector<float> last;
  };
  Player ours("env: cartpole");
  // An episode's first state is float32, so its observation is exact.
  std::vector<std::vector<double>> starts;
  const auto note_start = [&] {
    const std::vector<float> state = ours.seen();
    starts.emplace_back(state.begin(), state.end());
  };
  note_start();
  std::vector<Moment> moments;
  std::array<int, 2> endings{};  // Terminations, truncations.
  for (Random policy(1); starts.size() <= 20;) {
    // Every fifth episode is balanced, and the others fall.
    const std::vector<float> s = ours.seen();
    const bool right = (0.1 * s[0]) + (0.5 * s[1]) + (10 * s[2]) + (2 * s[3]) > 0;
    const int action = starts.size() % 5 == 0 ? static_cast<int>(right) : policy.Below(2);
    const Transition transition = ours.Step(action);
    moments.push_back({action, transition, ours.seen(), ours.last()});
    if (!transition.outcome.ended()) continue;
    ++endings[transition.outcome.truncated ? 1 : 0];
    note_start();
  }
  EXPECT_THAT(endings, ElementsAre(16, 4));

  Player theirs(
      fmt::format("env: 'gym:subjects:placed_cartpole', gym.kwargs: {{states: {}}}", starts));
  for (const auto& [action, expected, seen, last] : moments) {
    const Transition found = theirs.Step(action);
    const Outcome& outcome = found.outcome;
    ASSERT_EQ(outcome.reward, expected.outcome.reward);
    ASSERT_EQ(outcome.terminated, expected.outcome.terminated);
    ASSERT_EQ(outcome.truncated, expected.outcome.truncated);
    ASSERT_EQ(found.score, expected.score);
    ASSERT_EQ(theirs.seen(), seen);
    if (outcome.truncated) {
      ASSERT_EQ(theirs.last(), last);
    }
  }
}

TEST(PendulumTest, MatchesGymnasiumTransitionForTransition) {
  Player ours("env: pendulum");
  // Its first episode starts from the first two draws of its stream.
  Random stream(StreamKey{});
  const double angle = stream.Uniform(-std::numbers::pi_v<float>, std::numbers::pi_v<float>);
  const double spin = stream.Uniform(-1, 1);
  Player theirs(fmt::format(
      "env: 'gym:worlds:placed_pendulum', gym.kwargs: {{angle: {}, spin: {}}}", angle, spin));
  EXPECT_EQ(ours.kind.actions.leaves()[0].high, theirs.kind.actions.leaves()[0].high);
  Random policy(1);
  float fastest = 0;
  for (int step = 1; step <= 200; ++step) {
    ASSERT_EQ(ours.seen(), theirs.seen()) << step;
    // Pushing along with the swing reaches the limit of speed.
    const float torque = std::copysign(policy.Uniform(1, 2.5F), ours.seen()[2]);
    fastest = std::max(fastest, std::abs(ours.seen()[2]));
    const Outcome expected = theirs.Step<float>(torque).outcome;
    const Outcome outcome = ours.Step<float>(torque).outcome;
    ASSERT_FLOAT_EQ(outcome.reward, expected.reward);
    ASSERT_EQ(outcome.truncated, expected.truncated);
    ASSERT_EQ(outcome.ended(), step == 200);
  }
  EXPECT_EQ(ours.last(), theirs.last());
  EXPECT_EQ(fastest, 8);
}

}  // namespace
}  // namespace hogpen
