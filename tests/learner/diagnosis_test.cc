#include "learner/diagnosis.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "envs/batch/batch_description.h"
#include "envs/batch/batch_vector.h"
#include "envs/batch/singles.h"
#include "learner/loop/learn.h"
#include "tests/scripted_task.h"

namespace hogpen {
namespace {

// A step takes thousands of times as long as the model's pass over it.
class SlowWorld : public SingleEnvironment {
 public:
  void Reset(uint64_t /*seed*/) override {}
  SlotStatus Step(int /*action*/) override {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return {};
  }
  void Observe(std::span<std::byte> observation) const override {
    std::ranges::fill(observation, std::byte{0});
  }
};

Plan CartPolePlan(const std::string& layout, const std::string& model,
                  const std::string& epochs = "10") {
  return Resolve(ParseConfig(
      "task: learn\nenv: cartpole\nlearn: {rollout: 4}\neval: {final_episodes: 1}\n"
      "stop: {steps: 1024}",
      "test",
      {"actors={count: 2, layout: " + layout + "}", "model=" + model, "learn.epochs=" + epochs}));
}

class BottleneckTest : public testing::TestWithParam<std::string> {};

TEST_P(BottleneckTest, ASlowedEnvironmentIsNamed) {
  Plan plan = CartPolePlan(GetParam(), "mlp");
  const BatchSpec spec = SpecOfSingle({.shape = {4}}, 2);
  const EnvironmentKind slow =
      BatchKind(DescribeBatch(spec), BatchOfSingles(spec, std::make_unique<SlowWorld>));
  plan.task = MakeLearnTask(plan.config, slow);
  EXPECT_EQ(Perform(plan).bottleneck.value().name, "environment");
}

TEST_P(BottleneckTest, AHeavyModelIsNamed) {
  const RunResult result =
      Perform(CartPolePlan(GetParam(), "[linear: 1500, relu, linear: 1500]", /*epochs=*/"1"));
  EXPECT_EQ(result.bottleneck.value().name, "model");
}

INSTANTIATE_TEST_SUITE_P(Cpu, BottleneckTest,
                         testing::Values("processes", "threads", "async", "server"),
                         [](const auto& info) { return info.param; });

TEST(DiagnosisTest, ABackpropStepCounts15Point8MillionOperations) {
  const RunResult result =
      Perform(Resolve(ParseConfig("task: backprop\nstop: {steps: 9}", "test")));
  EXPECT_FALSE(result.limit.value().bus);
  EXPECT_NEAR(result.limit->achieved / result.Overall().steps_per_second, 15.8e6, 0.05e6);
  EXPECT_GT(result.limit->peak, 0);
}

TEST(DiagnosisTest, AServerThatSleepsUntilItsDeadlineIsNotTakenForASlowModel) {
  const ActorScript one_asks = [](Stage& stage) -> Routine {
    if (stage.context.index > 0) co_return;
    stage.context.track().Switch(Activity::kInference);
    stage.predictor->Submit(Rows{stage.inputs.get(), 0, 1});
    co_yield *stage.predictor;
    stage.context.record().steps.Add(1);
  };
  const RunResult result = Perform(ScriptedPlan(
      one_asks, {"actors={layout: server, count: 2}", "server={max_batch: 99, deadline_us: 5e5}"}));
  EXPECT_EQ(result.bottleneck.value().name, "waiting");
}

TEST(DiagnosisTest, AFullBusAndLongWaitsAreNamed) {
  const Plan plan = CartPolePlan("processes", "mlp");
  TimeSpent spent;
  spent.actors[static_cast<int>(Activity::kInference)] = 1;
  spent.actors[static_cast<int>(Activity::kWaiting)] = 3;
  EXPECT_EQ(FindBottleneck(plan, spent, Limit{true, 9, 10})->name, "copies");
  const Bottleneck idle = FindBottleneck(plan, spent, Limit{true, 1, 10}).value();
  EXPECT_EQ(idle.name, "waiting");
  EXPECT_EQ(idle.share, 0.75);
  EXPECT_EQ(idle.advice.find("hogwild"), std::string::npos) << "It is hogwild already.";
}

TEST(DiagnosisTest, MoreActorsAreAdvisedOnlyWhileACoreIsFree) {
  Plan plan = CartPolePlan("processes", "mlp");
  for (const Activity activity : {Activity::kEnvironment, Activity::kInference}) {
    TimeSpent spent;
    spent.actors[static_cast<int>(activity)] = 1;
    for (const int cores : {2, 3}) {
      plan.machine.cores = cores;
      const std::string advice = FindBottleneck(plan, spent, std::nullopt).value().advice;
      EXPECT_EQ(advice.find("more actors") != std::string::npos, cores == 3) << advice;
    }
  }
}

TEST(DiagnosisTest, ALimitThatTheRunBeatIsNotReported) {
  const Plan plan = CartPolePlan("processes", "mlp");
  EXPECT_TRUE(MeasureLimit(plan, {}, {1, {.steps = 1000}}));
  EXPECT_FALSE(MeasureLimit(plan, {}, {1e-9, {.steps = 1000}}));
}

}  // namespace
}  // namespace hogpen
