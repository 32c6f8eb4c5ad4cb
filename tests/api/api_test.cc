#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <stdexcept>

#include "api/hogpen.h"
#include "common/process/child_process.h"
#include "common/process/shared_memory.h"
#include "tests/scratch_folder.h"

namespace hogpen::api {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// One step, which pays what `reward` says.
class Bandit : public Environment {
 public:
  explicit Bandit(std::function<float(int)> reward) : reward_(std::move(reward)) {}

  void Reset(uint64_t /*seed*/) override {}
  Outcome Step(int action) override { return {.reward = reward_(action), .terminated = true}; }
  void Observe(std::span<float> observation) const override { std::ranges::fill(observation, 1); }

 private:
  std::function<float(int)> reward_;
};

class ApiTest : public testing::Test {
 protected:
  Result Play(const std::function<float(int)>& reward, const std::vector<std::string>& more,
              bool resume = false) {
    Runner runner;
    runner.Register("Bandit", {{2}, 3, [=] { return std::make_unique<Bandit>(reward); }});
    Request request{.overrides = {"task=learn", "env=bandit", "actors.count=2"},
                    .folder = folder_ / "run",
                    .resume = resume};
    request.overrides.insert(request.overrides.end(), more.begin(), more.end());
    return runner.Run(request);
  }

  ScratchFolder folder_;
};

float LastPays(int action) { return action == 2 ? 1 : 0; }

TEST_F(ApiTest, ARegisteredEnvironmentIsLearnedAndRunsFollowEachOther) {
  EXPECT_EQ(Play(LastPays, {"stop.steps=30001", "engine=torch"}).mean_return, 1);
  EXPECT_EQ(Play(LastPays, {"stop.steps=40001", "engine=torch"}, /*resume=*/true).steps, 40'001);
}

// One step, in which agent n is paid for action n. Each sees its number.
class Pair : public BatchEnvironment {
 public:
  void Reset(std::span<const int32_t> envs, std::span<const uint64_t> /*seeds*/,
             const BatchTables& tables) override {
    for (const int env : envs) {
      for (const int agent : {0, 1})
        static_cast<int64_t*>(tables.observations[0])[(2 * env) + agent] = agent;
    }
  }
  void Step(int count, const BatchTables& tables) override {
    for (int slot = 0; slot < 2 * count; ++slot) {
      const bool right = static_cast<const int64_t*>(tables.actions[0])[slot] == slot % 2;
      tables.slots[slot] = {.reward = right ? 1.0F : 0.0F, .terminated = true};
    }
  }
};

TEST_F(ApiTest, ABatchWithTwoAgentsIsLearned) {
  const ArraySpec choice{.kind = ArraySpec::Kind::kDiscrete, .sizes = {2}};
  const BatchFactory make = [](int /*count*/) { return std::make_unique<Pair>(); };
  Runner runner;
  EXPECT_THAT([&] { runner.RegisterBatch("pair", {.observations = {choice}}, make); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("\"pair\": its action must have")));
  runner.RegisterBatch("pair", {{choice}, {choice}, {"left", "right"}}, make);
  const Request request{.overrides = {"task=learn", "env=pair", "stop.steps=30000"},
                        .folder = folder_ / "run"};
  EXPECT_EQ(runner.Run(request).mean_return, 1);
}

TEST_F(ApiTest, ResumingAFinishedRunOnlyGivesItsResult) {
  const Result first = Play(LastPays, {"stop.mean_return=1"});
  const Result again = Play(LastPays, {"stop.mean_return=1"}, /*resume=*/true);
  EXPECT_EQ(again.steps, first.steps);
  EXPECT_EQ(again.mean_return, 1);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "run/earlier"));
}

TEST_F(ApiTest, MistakesAndFailuresAreExceptionsOfTwoKinds) {
  EXPECT_THAT([&] { Play(LastPays, {"actors.cont=1"}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("did you mean")));
  const auto broken = [](int /*action*/) -> float { throw std::logic_error("the lever is stuck"); };
  EXPECT_THAT([&] { Play(broken, {}); },
              ThrowsMessage<std::runtime_error>(HasSubstr("the lever is stuck")));
  EXPECT_THAT([] { Runner().Register("flat", {{2, 2}, 3, nullptr}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("1 or 3 sizes")));
}

TEST_F(ApiTest, ASignalToTheCallerStopsTheRunWithItsResults) {
  const SharedArray<std::atomic<bool>> sent(1);
  const auto signalling = [&, caller = getpid()](int /*action*/) {
    if (!sent->exchange(true)) kill(caller, SIGTERM);
    return 0.0F;
  };
  EXPECT_EQ(Play(signalling, {"stop.steps=1e15"}).signal, SIGTERM);
  EXPECT_TRUE(std::filesystem::exists(folder_ / "run/model.safetensors"));
}

TEST_F(ApiTest, ARunWhoseCallerDiesSavesItself) {
  const SharedArray<std::atomic<bool>> sent(1);
  ChildProcess caller([&] {
    const auto killing = [&, pid = getpid()](int /*action*/) {
      if (!sent->exchange(true)) kill(pid, SIGKILL);
      return 0.0F;
    };
    return Play(killing, {"stop.steps=1e15"}).signal;
  });
  ASSERT_EQ(DescribeExit(caller.Join()), "was killed by SIGKILL");
  // Only a run that was lost takes all these turns.
  for (int turn = 0; turn < 6000 && !std::filesystem::exists(folder_ / "run/result.json"); ++turn) {
    usleep(10'000);
  }
  EXPECT_TRUE(std::filesystem::exists(folder_ / "run/result.json"));
  EXPECT_TRUE(std::filesystem::exists(folder_ / "run/model.safetensors"));
}

}  // namespace
}  // namespace hogpen::api
