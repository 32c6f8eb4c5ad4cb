// What a run chooses when only the environment and `stop` are given.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "algorithms/ppo_defaults.h"
#include "envs/registry.h"
#include "keys/algorithm_defaults.h"
#include "keys/choices.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "learner/evaluation/evaluation_schedule.h"
#include "learner/planning/resolve.h"
#include "learner/planning/resolve_device.h"
#include "learner/planning/resolve_learning.h"
#include "learner/planning/suit_defaults.h"

namespace hogpen {
namespace {

using Overrides = std::vector<std::string>;

Machine WithCores(int cores) {
  return {.cores = cores, .allowed_cores = cores, .memory_bytes = int64_t{1} << 36};
}

Config Given(const Overrides& overrides) {
  return ParseConfig("task: learn\nenv: cartpole", "test", overrides);
}

Config OnCpu(const Overrides& overrides, int cores = 2) {
  return Resolve(Given(overrides), WithCores(cores)).config;
}

// As far as a plan gets without the GPU itself.
Config BesideGpu(const Overrides& overrides) {
  Machine machine = WithCores(16);
  machine.bfloat16 = machine.fast_bfloat16 = true;
  const Plan plan = Resolve(Given(overrides), machine);
  machine.gpus = {"a card"};
  Config config = Given(overrides);
  std::vector<std::string> notes;
  ResolveDevice(config, machine, notes);
  EnvironmentKind environment = FindEnvironment(config);
  ResolveAlgorithm(config, environment, notes);
  WeighTheGpu(config, environment, plan.architecture, machine, notes);
  SuitDefaults(config, environment, plan.architecture, machine, notes);
  return config;
}

std::string Shape(const Config& config) {
  return ValueOf(config, "learn.total_envs") + " x " + ValueOf(config, "learn.rollout") + ", " +
         ValueOf(config, "learn.minibatches") + " x " + ValueOf(config, "learn.epochs");
}

TEST(DefaultsTest, CheapStepsAreUsedLessOftenUnlessTheyAreFew) {
  EXPECT_EQ(Shape(OnCpu({"stop.steps=50k"})), "32 x 128, 16 x 10");
  EXPECT_EQ(Shape(OnCpu({"stop.steps=1M"})), "32 x 128, 8 x 4");
  EXPECT_EQ(Shape(OnCpu({"stop.mean_return=475"})), "32 x 128, 8 x 2");
}

TEST(DefaultsTest, ABudgetRaisesTheBatchOnlyIfAllOfItWillBeSpent) {
  EXPECT_EQ(Shape(OnCpu({"stop.steps=100M"})), "256 x 128, 16 x 2");
  EXPECT_EQ(Shape(OnCpu({"stop.steps=100M", "stop.mean_return=475"})), "32 x 128, 8 x 2");
}

TEST(DefaultsTest, TheCoresDoNotChangeWhatIsLearned) {
  const Config few = OnCpu({"stop.steps=100M"}, 1);
  const Config many = OnCpu({"stop.steps=100M"}, 16);
  for (const std::string_view key : kSuitedKeys)
    EXPECT_EQ(ValueOf(few, std::string(key)), ValueOf(many, std::string(key))) << key;
}

TEST(DefaultsTest, ABatchThatWasGivenComesWithTheUsualDefaults) {
  for (const char* const given : {"learn.epochs=10", "learn.rollout=128", "learn.total_envs=8"}) {
    const Config config = OnCpu({given});
    EXPECT_EQ(config.learn.learning_rate, 5e-4) << given;
    EXPECT_EQ(config.learn.minibatches, 16) << given;
  }
}

TEST(DefaultsTest, AReplayKeepsItsDefaultsWhateverItsEnvironments) {
  const Config config = OnCpu({"env=pendulum", "learn.algorithm=sac", "learn.envs=1"});
  EXPECT_EQ(ValueOf(config, "learn.unit_norm"), "true");
  EXPECT_FALSE(
      OnCpu({"env=catch", "learn.algorithm=dqn", "model=impala", "learn.envs=2"}).learn.total_envs);
}

TEST(DefaultsTest, ASuitedValueTrainsAsIfItWereGiven) {
  const auto nodes = [](Overrides given) {
    Machine machine = WithCores(16);
    machine.gpus = {"a card"};
    given.insert(given.end(), {"env=catch", "learn.algorithm=dqn", "model=impala", "device=cuda"});
    return Resolve(Given(given), machine).architecture.training().graph().nodes().size();
  };
  EXPECT_EQ(nodes({}), nodes({"learn.double=false"}));
  EXPECT_LT(nodes({}), nodes({"learn.double=true"}));
}

TEST(DefaultsTest, SchedulesAndNamesOfEnvironmentsKeepTheirCase) {
  const Config config =
      OnCpu({"learn.clip={0: 0.5, 1M: 0.25}", "eval.envs={Hard: cartpole}", "stop.steps=1M"});
  EXPECT_EQ(ValueOf(config, "learn.clip"), "{0: 0.5, 1000000: 0.25}");
  EXPECT_EQ(config.eval.envs.at(0).name, "Hard");
}

TEST(DefaultsTest, AnyOtherKeyThatWasGivenStays) {
  const Config config = OnCpu({"learn.learning_rate=0.01", "learn.total_envs=64", "eval.every=7"});
  EXPECT_EQ(Shape(config), "64 x 128, 16 x 4");
  EXPECT_EQ(config.learn.learning_rate, 0.01);
  EXPECT_EQ(NextEvaluation(config.eval, 700), 707);
}

TEST(DefaultsTest, AWideModelGetsALowerRate) {
  EXPECT_LT(OnCpu({"model=[linear: 1024, relu, linear: 1024, relu]"}).learn.learning_rate,
            OnCpu({}).learn.learning_rate);
}

TEST(DefaultsTest, AutoTakesTheGpuWhereThatIsSooner) {
  const auto device = [](const Overrides& given) { return ValueOf(BesideGpu(given), "device"); };
  EXPECT_EQ(device({"stop.steps=1M"}), "cpu");
  EXPECT_EQ(device({"stop.seconds=1"}), "cpu");
  EXPECT_EQ(device({"stop.steps=1000M"}), "cuda");
  EXPECT_EQ(device({"stop.mean_return=475"}), "cuda");
  EXPECT_EQ(device({"stop.steps=1000M", "learn.env_device=cpu"}), "cpu");
  EXPECT_EQ(device({"stop.steps=1000M", "learn.env_device=cpu", "model=mlp_wide"}), "cuda");
  EXPECT_EQ(device({"stop.steps=1000M", "learn.algorithm=q_lambda"}), "cpu");
  EXPECT_EQ(device({"stop.steps=1M", "env=pendulum", "learn.algorithm=sac"}), "cuda");
  EXPECT_EQ(device({"stop.steps=1", "learn.precision=bfloat16"}), "cuda");
}

TEST(DefaultsTest, AGpuStepsManyEnvironments) {
  EXPECT_EQ(Shape(BesideGpu({"stop.mean_return=475"})), "1024 x 128, 32 x 2");
}

TEST(DefaultsTest, OnlyAnEmulatorBesideAGpuOverlaps) {
  const auto overlaps = [](Workload::Steps steps, bool gpu) {
    const Workload workload{
        .steps = steps, .batch_on_gpu = gpu, .convolves = true, .operations = 5e7};
    return testing::Value(SuitPpo(workload).value_or(SuitedDefaults()).values,
                          testing::Contains(testing::Pair("learn.overlap", "true")));
  };
  EXPECT_TRUE(overlaps(Workload::kEmulated, true));
  EXPECT_FALSE(overlaps(Workload::kEmulated, false));
  EXPECT_FALSE(overlaps(Workload::kCostly, true));
}

TEST(DefaultsTest, ManyEnvironmentsGetShorterRollouts) {
  EXPECT_EQ(Shape(OnCpu({"stop.steps=1M", "learn.total_envs=512"})), "512 x 16, 16 x 4");
}

TEST(DefaultsTest, SuitedSettingsHoldARunToAnothersDefaults) {
  const Config earlier = OnCpu({"stop.steps=1M", "learn.epochs=10"});
  for (const Config& resolved : {earlier, OnCpu({"stop.steps=1M"})}) {
    Config given = Given({"stop.steps=1M"});
    for (const Setting& setting : SuitedSettings(resolved, given)) ApplySetting(setting, given);
    EXPECT_EQ(ToYaml(Resolve(given, WithCores(2)).config), ToYaml(resolved));
  }
}

TEST(EvaluationScheduleTest, TheGapGrowsInWholePeriods) {
  const EvalSettings eval{.every = 10, .growth = 0.5};
  std::vector<int64_t> due;
  for (int64_t step = 0; step < 150; step = due.back()) due.push_back(NextEvaluation(eval, step));
  EXPECT_THAT(due, testing::ElementsAre(10, 20, 30, 40, 60, 90, 130, 190));
  EXPECT_EQ(NextEvaluation(eval, 61), 90);
  EXPECT_EQ(NextEvaluation({.every = 10}, 61), 70);
}

}  // namespace
}  // namespace hogpen
