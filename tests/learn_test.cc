#include "actors/learn.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "actors/schedules.h"
#include "envs/environment.h"

namespace hogpen {
namespace {

using ::testing::ElementsAre;

// Shows the steps of its episode, pays 1 for each, and ends with `ending` after three.
class Counter : public Environment {
 public:
  explicit Counter(Outcome ending) : ending_(ending) {}

  void Reset(Random& /*random*/) override { steps_ = 0; }
  Outcome Step(int /*action*/, Random& /*random*/) override {
    return ++steps_ == 3 ? ending_ : Outcome{.reward = 1};
  }
  void Observe(std::span<std::byte> observation) const override {
    *reinterpret_cast<float*>(observation.data()) = static_cast<float>(steps_);
  }

 private:
  Outcome ending_;
  int steps_ = 0;
};

struct Lesson {
  std::vector<float> observations;
  std::vector<float> targets;

  bool operator==(const Lesson&) const = default;
};

// Values a state at 8 times what it shows, or 16 times with the target weights, and records what
// it is asked to learn.
class RecordingEngine : public Engine {
 public:
  using Engine::Engine;

  std::string Description() const override { return "a recorder"; }
  std::unique_ptr<Predictor> MakePredictor(const PredictorSpec& spec) override {
    return std::make_unique<Multiplier>(spec.weights == Weights::kTarget ? 16 : 8);
  }
  std::unique_ptr<Trainer> MakeTrainer(const TrainerSpec& /*spec*/) override {
    return std::make_unique<Recorder>(lessons);
  }
  std::unique_ptr<Optimizer> MakeOptimizer() override { return nullptr; }

  std::vector<Lesson> lessons;

 private:
  struct Multiplier : Predictor {
    explicit Multiplier(float factor) : factor(factor) {}
    void Submit(std::span<const Rows> parts) override {
      values.clear();
      for (const float shown : parts[0].buffer->floats(parts[0].first, parts[0].count)) {
        values.push_back(factor * shown);
      }
    }
    std::span<const float> outputs() const override { return values; }

    float factor;
    std::vector<float> values;
  };

  struct Recorder : Trainer {
    explicit Recorder(std::vector<Lesson>& lessons) : lessons(lessons) {}
    void Submit(const TrainingBatch& batch) override {
      Lesson lesson{.targets = {batch.targets.begin(), batch.targets.end()}};
      for (const int32_t row : batch.rows) {
        lesson.observations.push_back(batch.inputs->floats(row)[0]);
      }
      lessons.push_back(lesson);
    }
    TrainingResult result() const override { return {}; }
    std::span<const float> gradient() const override { return {}; }

    std::vector<Lesson>& lessons;
  };
};

class LearnTaskTest : public testing::Test {
 public:
  LearnTaskTest() {
    config.learn = {.envs = 1, .rollout = 4, .gamma = 0.5, .lambda = 0};
    config.stop.steps = 4;
  }

  std::vector<Lesson> Learn(Outcome ending) {
    const auto task = MakeLearnTask(
        config.learn, KindOf({.shape = {1}}, 1, [=] { return std::make_unique<Counter>(ending); }));
    const SharedModel model(Architecture(task->Input(), {}, task->Heads()), 0);
    RecordingEngine engine({.model = &model});
    const GradientExchange exchange(1, 0);
    const Scoreboard scoreboard(1);
    task->MakeActor({config, engine, scoreboard, exchange})->Run().Finish();
    EXPECT_EQ(scoreboard.Sum().steps, config.stop.steps);
    return engine.lessons;
  }

  Config config;
};

constexpr Outcome kTermination{.reward = 1, .terminated = true};
constexpr Outcome kTruncation{.reward = 1, .truncated = true};

TEST_F(LearnTaskTest, ATerminationHasNoFuture) {
  EXPECT_THAT(Learn(kTermination).at(0).targets, ElementsAre(5, 9, 1, 5));
  EXPECT_THAT(Learn({1, true, true}).at(0).targets, ElementsAre(5, 9, 1, 5));
}

TEST_F(LearnTaskTest, ATruncationBootstrapsFromTheTrueLastObservation) {
  EXPECT_THAT(Learn(kTruncation).at(0).targets, ElementsAre(5, 9, 13, 5));
}

TEST_F(LearnTaskTest, LambdaMixesInLaterReturnsOfTheSameEpisodeOnly) {
  config.learn.lambda = 0.5;
  config.learn.reward_scale = 2;
  EXPECT_THAT(Learn(kTruncation).at(0).targets, ElementsAre(6.375, 9.5, 14, 6));
}

TEST_F(LearnTaskTest, ATargetNetworkGivesEveryBootstrapValue) {
  config.learn.target_every = 100;
  EXPECT_THAT(Learn(kTruncation).at(0).targets, ElementsAre(9, 17, 25, 9));
}

TEST_F(LearnTaskTest, RolloutsContinueEachOtherAndAShortOneIsNotTrainedOn) {
  config.stop.steps = 11;
  const std::vector<Lesson> lessons = Learn(kTermination);
  ASSERT_EQ(lessons.size(), 2U);
  EXPECT_THAT(lessons[0].observations, ElementsAre(0, 1, 2, 0));
  EXPECT_THAT(lessons[1].observations, ElementsAre(1, 2, 0, 1));
}

TEST_F(LearnTaskTest, OverlappedTrainingLearnsTheSameLessons) {
  config.stop.steps = 12;
  const std::vector<Lesson> plain = Learn(kTruncation);
  config.learn.overlap = true;
  EXPECT_EQ(Learn(kTruncation), plain);
  EXPECT_EQ(plain.size(), 3U);
}

TEST_F(LearnTaskTest, EachEpochSeesEveryStepOnceWithItsOwnTarget) {
  config.learn.minibatches = 2;
  config.learn.epochs = 3;
  const std::vector<Lesson> lessons = Learn(kTermination);
  ASSERT_EQ(lessons.size(), 6U);
  for (int epoch = 0; epoch < 3; ++epoch) {
    std::vector<std::pair<float, float>> pairs;
    for (const Lesson& lesson : std::span(lessons).subspan(2 * epoch, 2)) {
      for (int i = 0; i < 2; ++i) pairs.emplace_back(lesson.observations[i], lesson.targets[i]);
    }
    std::ranges::sort(pairs);
    EXPECT_EQ(pairs, (decltype(pairs){{0, 5}, {0, 5}, {1, 9}, {2, 1}}));
  }
}

TEST(SchedulesTest, MoveLinearlyAndThenHold) {
  const LearnSettings settings{.learning_rate = 4, .decay_steps = 8, .epsilon = {1, 0.5, 10}};
  EXPECT_EQ(EpsilonAt(settings, 5), 0.75);
  EXPECT_EQ(EpsilonAt(settings, 50), 0.5);
  EXPECT_EQ(LearningRateAt(settings, 2), 3);
  EXPECT_EQ(LearningRateAt(settings, 9), 0);
}

}  // namespace
}  // namespace hogpen
