#include "learner/loop/learn.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "algorithms/registry.h"
#include "common/error.h"
#include "envs/batch/batch_description.h"
#include "envs/batch/batch_vector.h"
#include "envs/batch/singles.h"
#include "learner/planning/plan_loop.h"

namespace hogpen {
namespace {

using ::testing::ElementsAre;

// Shows the steps of its episode, pays 1 for each, and ends with `ending` after three.
class Counter : public SingleEnvironment {
 public:
  Counter(SlotStatus ending, float last) : ending_(ending), last_(last) {}

  void Reset(uint64_t /*seed*/) override { steps_ = 0; }
  SlotStatus Step(int /*action*/) override {
    return ++steps_ == 3 ? ending_ : SlotStatus{.reward = 1};
  }
  void Observe(std::span<std::byte> observation) const override {
    *reinterpret_cast<float*>(observation.data()) =
        steps_ == 3 ? last_ : static_cast<float>(steps_);
  }

 private:
  SlotStatus ending_;
  float last_;
  int steps_ = 0;
};

// Shows its own number and its step, pays by its action, and has episodes of its own length, which
// alternately terminate and are truncated. It notes what every step is worth.
class Witness : public SingleEnvironment {
 public:
  struct Worth {
    int choice;
    float target;
  };

  Witness(int number, std::map<float, Worth>& steps) : number_(number), steps_(steps) {}

  void Reset(uint64_t /*seed*/) override { ++time_; }
  SlotStatus Step(int action) override {
    const float before = Shown();
    ++time_;
    const bool ends = ++count_ % (2 + number_) == 0;
    const bool terminates = ends && count_ / (2 + number_) % 2 == 0;
    const auto reward = static_cast<float>((10 * action) + number_);
    // The engine values a state at 8 times what it shows, and the discount is a half.
    steps_[before] = {action, reward + (terminates ? 0 : 4 * Shown())};
    return {reward, terminates, ends};
  }
  void Observe(std::span<std::byte> observation) const override {
    *reinterpret_cast<float*>(observation.data()) = Shown();
  }

 private:
  float Shown() const { return static_cast<float>((1000 * number_) + time_); }

  int number_;
  std::map<float, Worth>& steps_;
  int time_ = 0;
  int count_ = 0;
};

// Two agents that act, wait, leave and join at random, and are paid at every step. Each observation
// is a new number. It notes the reward and the next observation that belong to each action.
class Crowd : public BatchEnvironment {
 public:
  struct Deed {
    int agent = 0;
    int64_t choice = 0;
    float reward = 0;
    std::optional<float> next;  // Empty until the outcome is known. 0 after a termination.
  };

  Crowd(int count, std::map<float, Deed>& deeds) : agents_(2 * count), deeds_(deeds) {}

  void Reset(std::span<const int32_t> envs, std::span<const uint64_t> /*seeds*/,
             const BatchTables& tables) override {
    for (const int env : envs) {
      agents_[2 * env] = {.shown = Show(2 * env, tables)};
      agents_[(2 * env) + 1] = {};
      tables.slots[(2 * env) + 1].idle = true;
    }
  }

  void Step(int count, const BatchTables& tables) override {
    for (int slot = 0; slot < 2 * count; ++slot) {
      auto& [shown, open, has_acted] = agents_[slot];
      if (shown != 0) {
        has_acted = true;
        open = &(deeds_[shown] = {slot % 2, static_cast<const int64_t*>(tables.actions[0])[slot]});
      }
      const int fate = random_.Below(10);
      SlotStatus& status = tables.slots[slot] = {static_cast<float>(random_.Below(9)), fate == 0,
                                                 fate == 1, fate > 1 && fate < 5};
      if (open == nullptr && has_acted) status.reward = 0;  // It has left.
      const float next = Show(slot, tables);
      shown = fate >= 5 ? next : 0;
      if (open == nullptr) continue;
      open->reward += status.reward;
      if (!status.idle) std::exchange(open, nullptr)->next = status.terminated ? 0 : next;
    }
    for (int slot = 0; slot < 2 * count; ++slot) {
      const bool over = agents_[slot].shown == 0 && agents_[slot ^ 1].shown == 0;
      if (over && agents_[slot].open != nullptr) agents_[slot].open->next = 0;
    }
  }

 private:
  struct Agent {
    float shown = 0;  // If it is to act.
    Deed* open = nullptr;
    bool has_acted = false;
  };

  float Show(int slot, const BatchTables& tables) {
    return static_cast<float*>(tables.observations[0])[slot] = ++time_;
  }

  std::vector<Agent> agents_;
  std::map<float, Deed>& deeds_;
  Random random_{7};
  float time_ = 0;
};

struct Lesson {
  std::vector<float> observations;
  std::vector<float> targets;
  std::vector<float> advantages;
  std::vector<int32_t> choices;

  bool operator==(const Lesson&) const = default;
};

// Values a state at 8 times what it shows, or 16 times with other weights, and records what
// it is asked to learn. An update doubles the values, and triples the last action's odds.
class RecordingEngine : public Engine {
 public:
  using Engine::Engine;

  std::string Description() const override { return "a recorder"; }
  std::unique_ptr<Predictor> MakePredictor(const PredictorSpec& spec) override {
    return std::make_unique<Multiplier>(spec.weights == Weights::kOnline ? 8 : 16, policy, model());
  }
  std::unique_ptr<Trainer> MakeTrainer(const TrainerSpec& /*spec*/) override {
    return std::make_unique<Recorder>(lessons);
  }
  std::unique_ptr<Optimizer> MakeOptimizer() override { return nullptr; }

  std::vector<Lesson> lessons;
  float policy = 7;  // Every output but the last, which for actor_critic are no values.

 private:
  struct Multiplier : Predictor {
    Multiplier(float factor, float policy, const SharedModel& model)
        : factor(factor), policy(policy), model(model) {}
    void Submit(std::span<const Rows> parts) override {
      values.clear();
      for (const float shown : parts[0].buffer->floats(parts[0].first, parts[0].count)) {
        values.insert(values.end(), model.architecture().outputs() - 1, policy);
        if (model.updates() > 0) values.back() += std::log(3.0F);
        values.push_back(factor * shown * static_cast<float>(1 + model.updates()));
      }
    }
    std::span<const float> outputs() const override { return values; }

    float factor;
    float policy;
    const SharedModel& model;
    std::vector<float> values;
  };

  struct Recorder : Trainer {
    explicit Recorder(std::vector<Lesson>& lessons) : lessons(lessons) {}
    void Submit(const TrainingBatch& batch) override {
      const auto column = [&]<typename T>(const char* name, std::vector<T>& values) {
        if (std::ranges::count(batch.labels->columns(), name, &Column::name) == 0) return;
        for (size_t i = 0; i < batch.rows.size(); ++i) {
          if (Counts(batch.rows[i]))
            values.push_back(*batch.labels->row<T>(batch.labels->Find(name), i));
        }
      };
      Lesson lesson;
      column("target", lesson.targets);
      column("advantage", lesson.advantages);
      column("choices", lesson.choices);
      for (const int32_t row : batch.rows) {
        if (Counts(row)) lesson.observations.push_back(batch.inputs->floats(row)[0]);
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
    config.actors = {.layout = LayoutKind::kThreads, .count = 1, .groups = 1, .streams = 1};
    config.learn = {.algorithm = "q_lambda",
                    .envs = 1,
                    .rollout = 4,
                    .overlap = false,
                    .gamma = 0.5,
                    .lambda = 0};
    config.stop.steps = 4;
    config.device.emplace();
    config.engine = EngineKind::kFused;
  }

  std::vector<Lesson> Learn(SlotStatus ending, float last = 3) {
    return Learn(1, [=] { return std::make_unique<Counter>(ending, last); });
  }

  std::vector<Lesson> Learn(int actions, const SingleFactory& make) {
    const BatchSpec spec = SpecOfSingle({.shape = {1}}, actions);
    return Learn(BatchKind(DescribeBatch(spec), BatchOfSingles(spec, make)));
  }

  std::vector<Lesson> LearnCrowd(std::map<float, Crowd::Deed>& deeds) {
    config.learn.envs = 3;
    config.agents_per_env = 2;
    config.sits_out = true;
    config.stop.steps = 600;
    const BatchSpec spec{.observations = {{.shape = {1}}},
                         .actions = {{.kind = ArraySpec::Kind::kDiscrete, .sizes = {4}}},
                         .agents = {"a", "b"},
                         .takes_turns = true};
    return Learn(BatchKind(DescribeBatch(spec),
                           [&](int count) { return std::make_unique<Crowd>(count, deeds); }));
  }

  std::vector<Lesson> Learn(const EnvironmentKind& kind) {
    const auto task = MakeLearnTask(config, kind);
    const SharedModel model(Architecture(task->Input(), {}, task->Heads()), 0);
    RecordingEngine engine({.model = &model});
    if (config.learn.algorithm == "q_lambda") engine.policy = -1;
    const GradientExchange exchange(1, 0);
    const Scoreboard scoreboard(1);
    const ActorPlan actors(config);
    const LoopPlan loop = PlanLoop(config, task->Interface()->actions.distribution(),
                                   model.architecture(), Machine(), Placement());
    const std::unique_ptr<Actor> actor = task->MakeActor({.plan = actors,
                                                          .engine = engine,
                                                          .scoreboard = scoreboard,
                                                          .exchange = exchange,
                                                          .loop = &loop});
    Routine routine = actor->Run();
    while (lagging && scoreboard.Sum().steps < config.stop.steps) routine.Resume();
    if (lagging) model.BeginUpdate();
    routine.Finish();
    EXPECT_EQ(scoreboard.Sum().steps, config.stop.steps);
    return engine.lessons;
  }

  Config config;
  bool lagging = false;
};

constexpr SlotStatus kTermination{.reward = 1, .terminated = true};
constexpr SlotStatus kTruncation{.reward = 1, .truncated = true};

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

TEST_F(LearnTaskTest, SquashedValuesAreUnsquashedForTheSum) {
  config.learn.squash_values = true;
  // An output of 8 stands for (9 * 9 - 1) / 2, and one of 16 for (17 * 17 - 1) / 2.
  const auto squashed = [](float value) {
    return testing::FloatEq(std::sqrt((2 * value) + 1) - 1);
  };
  EXPECT_THAT(Learn({-7.5, true}).at(0).targets,
              ElementsAre(squashed(21), squashed(73), -3, squashed(21)));
}

TEST_F(LearnTaskTest, RewardsAreClippedBeforeTheyAreScaled) {
  config.learn.reward_clip = 2;
  config.learn.reward_scale = 3;
  EXPECT_THAT(Learn({-50, true}).at(0).targets, ElementsAre(7, 11, -6, 7));
}

TEST_F(LearnTaskTest, ActorCriticsAdvantagesAreDiscountedSumsOfItsErrors) {
  config.learn.algorithm = "actor_critic";
  config.learn.lambda = 0.5;
  // The one-step errors are 5, 1, -3 and 5, and the episode ends after the third.
  const Lesson lesson = Learn(kTruncation).at(0);
  EXPECT_THAT(lesson.advantages, ElementsAre(5.0625, 0.25, -3, 5));
  EXPECT_THAT(lesson.targets, ElementsAre(5.0625, 8.25, 13, 5));
}

TEST_F(LearnTaskTest, WhatIsNotFiniteIsNamedBeforeAnyTraining) {
  const auto says = [](const char* words) {
    return testing::ThrowsMessage<RunError>(testing::HasSubstr(words));
  };
  EXPECT_THAT([&] { Learn({NAN, true}); }, says("environment 0 gave a reward that is not finite"));
  // Only the episode's last observation shows it.
  EXPECT_THAT([&] { Learn(kTruncation, INFINITY); }, says("observation that is not finite: inf"));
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

TEST_F(LearnTaskTest, EveryRowKeepsItsOwnObservationActionAndTarget) {
  config.learn.envs = 3;
  config.learn.minibatches = 2;
  config.stop.steps = 60;
  for (const char* const algorithm : {"q_lambda", "actor_critic", "ppo"}) {
    for (const bool overlap : {false, true}) {
      config.learn.algorithm = algorithm;
      config.learn.overlap = overlap;
      std::map<float, Witness::Worth> steps;
      int made = 0;
      std::set<int> choices;
      for (const Lesson& lesson :
           Learn(4, [&] { return std::make_unique<Witness>(made++, steps); })) {
        for (size_t i = 0; i < lesson.observations.size(); ++i) {
          const auto step = steps.extract(lesson.observations[i]);
          ASSERT_TRUE(step) << "a step is trained on twice, or was never taken";
          EXPECT_EQ(lesson.choices[i], step.mapped().choice);
          EXPECT_EQ(lesson.targets[i], step.mapped().target);
          if (!lesson.advantages.empty()) {
            EXPECT_EQ(lesson.advantages[i], step.mapped().target - (8 * step.key()));
          }
          choices.insert(lesson.choices[i]);
        }
      }
      EXPECT_TRUE(steps.empty());
      EXPECT_THAT(choices, ElementsAre(0, 1, 2, 3));
    }
  }
}

TEST_F(LearnTaskTest, EachActionOfAgentsThatSitOutIsTrainedOnOnceWithAllThatItEarned) {
  config.learn.minibatches = 2;
  for (const char* const algorithm : {"q_lambda", "actor_critic", "ppo"}) {
    for (const bool overlap : {false, true}) {
      config.learn.algorithm = algorithm;
      config.learn.overlap = overlap;
      std::map<float, Crowd::Deed> deeds;
      for (const Lesson& lesson : LearnCrowd(deeds)) {
        for (size_t i = 0; i < lesson.observations.size(); ++i) {
          const auto deed = deeds.extract(lesson.observations[i]);
          ASSERT_TRUE(deed) << "an action is trained on twice, or was never taken";
          EXPECT_EQ(lesson.choices[i], deed.mapped().choice);
          EXPECT_EQ(lesson.targets[i], deed.mapped().reward + (4 * deed.mapped().next.value()));
        }
      }
      // Only those of the last rollout are left, and those that were open when it began.
      EXPECT_LE(deeds.size(), 6U * (4 + 1));
    }
  }
}

TEST_F(LearnTaskTest, AReturnGoesOnOverTheStepsThatAnAgentSitsOut) {
  config.learn.lambda = 1;
  config.learn.rollout = 64;
  std::map<float, Crowd::Deed> deeds;
  const Lesson lesson = LearnCrowd(deeds).at(0);
  std::map<float, float> targets;
  for (size_t i = 0; i < lesson.targets.size(); ++i)
    targets[lesson.observations[i]] = lesson.targets[i];
  int chained = 0;
  for (const auto& [seen, target] : targets) {
    const float next = deeds.at(seen).next.value();
    chained += targets.contains(next) ? 1 : 0;
    EXPECT_FLOAT_EQ(target, deeds.at(seen).reward +
                                (0.5F * (targets.contains(next) ? targets.at(next) : 8 * next)));
  }
  EXPECT_GT(chained, 50);
}

TEST_F(LearnTaskTest, APastVersionsMovesAreNotTrainedOnAndItChangesSeats) {
  config.learn.algorithm = "ppo";
  config.learn.self_play = {.enabled = true, .past = 1};
  std::map<float, Crowd::Deed> deeds;
  std::array<int, 2> trained{};
  for (const Lesson& lesson : LearnCrowd(deeds)) {
    for (size_t i = 0; i < lesson.observations.size(); ++i) {
      const float seen = lesson.observations[i];
      ++trained.at(deeds.at(seen).agent);
      // The past version's weights would value it at 16 times.
      EXPECT_EQ(lesson.advantages[i], lesson.targets[i] - (8 * seen));
    }
  }
  EXPECT_THAT(trained, testing::Each(testing::Gt(60)));
  EXPECT_LT(trained[0] + trained[1], 360);
}

// An update between the rollout and its training doubles the values, and changes the policy.
TEST_F(LearnTaskTest, PpoTakesItsTargetsFromTheCurrentWeightsWhereThePolicyLags) {
  config.learn.algorithm = "ppo";
  config.learn.lambda = 1;
  lagging = true;
  const Lesson lesson = Learn(2, [] { return std::make_unique<Counter>(kTermination, 3); }).at(0);
  // The chances were a half each, and are now a quarter and three quarters.
  const auto weight = [&](int t) { return lesson.choices[t] == 0 ? 0.5F : 1.0F; };
  const float last = 32 + (weight(2) * (1 - 32));
  const float middle = 16 + (weight(1) * (1 + (0.5F * last) - 16));
  EXPECT_THAT(lesson.choices, testing::Contains(0));
  EXPECT_THAT(lesson.targets, testing::Pointwise(testing::FloatNear(1e-4),
                                                 std::vector{weight(0) * (1 + (0.5F * middle)),
                                                             middle, last, weight(3) * 9}));
}

TEST(SchedulesTest, MoveLinearlyAndThenHold) {
  Config config;
  const Distribution policy{.choices = 1, .logits = 2};
  const auto problem = [&] {
    return ProblemOf(config, policy, Architecture({.shape = {1}}, {}, {{.outputs = 2}}));
  };
  config.learn = {.learning_rate = 4, .warmup_steps = 4, .decay_steps = 8};
  EXPECT_EQ(problem().schedule.RateAt(0), 0);
  EXPECT_EQ(problem().schedule.RateAt(2), 1.5);
  EXPECT_EQ(problem().schedule.RateAt(6), 1);
  config.learn = {.algorithm = "q_lambda",
                  .hyperparameters = {{"learn.epsilon.end", 0.5}, {"learn.epsilon.steps", 10}},
                  .learning_rate = 4,
                  .decay_steps = 8};
  EXPECT_EQ(problem().schedule.RateAt(2), 3);
  EXPECT_EQ(problem().schedule.RateAt(9), 0);
  const Program program = AlgorithmOf(config.learn).build(problem());
  constexpr int kEpsilon = kLargestReturn + 1;
  ASSERT_STREQ(program.coefficient_names[kEpsilon], "epsilon");
  EXPECT_EQ(program.coefficients(5)[kEpsilon], 0.75);
  EXPECT_EQ(program.coefficients(50)[kEpsilon], 0.5);
}

}  // namespace
}  // namespace hogpen
