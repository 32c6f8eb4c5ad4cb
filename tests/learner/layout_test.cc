// One suite over the CPU's layouts, with tasks that report what their actors see.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <thread>

#include "learner/layouts/nursery.h"
#include "learner/learner.h"
#include "tests/scripted_task.h"
#include "tests/self_checking_script.h"

namespace hogpen {
namespace {

using ::testing::HasSubstr;

constexpr int kActors = 3;

// Ready once every actor has arrived as often as this one.
class Meeting : public Pending {
 public:
  explicit Meeting(std::atomic<int>& arrivals) : arrivals_(arrivals) {}

  Pending& Arrive() {
    ++arrivals_;
    needed_ += kActors;
    return *this;
  }
  bool Ready() override { return arrivals_ >= needed_; }
  void Wait() override { std::this_thread::yield(); }

 private:
  std::atomic<int>& arrivals_;
  int needed_ = 0;
};

class LayoutTest : public testing::TestWithParam<std::string> {
 public:
  RunResult Perform(const ActorScript& script, std::vector<std::string> overrides = {}) {
    overrides.insert(overrides.begin(), "actors={count: 3, groups: 1, layout: " + GetParam() + "}");
    return hogpen::Perform(ScriptedPlan(script, overrides));
  }

  // Actor 1 does `mishap`, while the others wait for it.
  RunResult PerformMishap(const std::function<void()>& mishap,
                          const std::vector<std::string>& overrides = {}) {
    return Perform(
        [&](Stage& stage) -> Routine {
          if (stage.context.index == 1) mishap();
          Meeting meeting(arrivals[0]);
          co_yield meeting.Arrive();
        },
        overrides);
  }

  static bool Forks() { return GetParam() == "processes" || GetParam() == "server"; }

  SharedArray<std::atomic<int>> arrivals{1};
};

TEST(ProcessLayoutTest, AnActorOnTheCpuSeesNoGpu) {
  const SharedArray<bool> hidden(1);
  const ActorScript look = [&](Stage& /*stage*/) -> Routine {
    const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
    hidden[0] = visible != nullptr && *visible == '\0';
    co_return;
  };
  Perform(ScriptedPlan(look, {"actors={layout: processes, count: 1}"}));
  EXPECT_TRUE(hidden[0]);
}

TEST_P(LayoutTest, EveryActorSeesEveryActorsWriteToTheWeights) {
  const SharedArray<std::array<float, kActors>> seen(kActors);
  const RunResult result = Perform([&](Stage& stage) -> Routine {
    const SharedModel& model = stage.context.engine.model();
    Meeting meeting(arrivals[0]);
    for (int writer = 0; writer < kActors; ++writer) {
      if (stage.context.index == writer) {
        // The input is zero, so the output is the bias.
        model.weights(Weights::kOnline)[model.architecture().Tensors()[1].slot.offset] =
            10 + writer;
        model.MarkChanged(Weights::kOnline);
      }
      co_yield meeting.Arrive();
      stage.predictor->Submit(Rows{stage.inputs.get(), 0, 1});
      co_yield *stage.predictor;
      seen[stage.context.index][writer] = stage.predictor->outputs()[0];
      co_yield meeting.Arrive();
    }
  });
  ASSERT_EQ(result.status, RunStatus::kFinished) << result.reason;
  for (const auto& outputs : seen.items()) EXPECT_THAT(outputs, testing::ElementsAre(10, 11, 12));
}

TEST_P(LayoutTest, GradientsArePrivate) {
  const SharedArray<float> gradients(kActors);
  const RunResult result = Perform([&](Stage& stage) -> Routine {
    // Far below its target the loss has slope -1, so the weight's gradient is minus the input.
    stage.inputs->floats(0)[0] = 1 + stage.context.index;
    const int32_t zero = 0;
    const Table labels(stage.loss.columns(), 1);
    *labels.row<float>(labels.Find("target")) = 1000;
    stage.trainer->Submit({stage.inputs.get(), {&zero, 1}, false, &labels});
    co_yield *stage.trainer;
    Meeting meeting(arrivals[0]);
    co_yield meeting.Arrive();
    gradients[stage.context.index] = stage.trainer->gradient()[0];
  });
  ASSERT_EQ(result.status, RunStatus::kFinished) << result.reason;
  EXPECT_EQ(std::vector(gradients.items().begin(), gradients.items().end()),
            (std::vector<float>{-1, -2, -3}));
}

#ifdef __SANITIZE_THREAD__
constexpr int kSanitizerThreads = 1;
#else
constexpr int kSanitizerThreads = 0;
#endif

TEST_P(LayoutTest, ActorsHaveTheirOwnRandomStreamsAndForkedOnesHaveOneThread) {
  struct Report {
    uint64_t draw;
    pid_t process;
    int64_t threads;
  };
  const SharedArray<Report> reports(kActors);
  Perform([&](Stage& stage) -> Routine {
    reports[stage.context.index] = {
        Random(stage.context.Key(Purpose::kInput)).Bits(), getpid(),
        std::distance(std::filesystem::directory_iterator("/proc/self/task"), {})};
    co_return;
  });
  std::set<uint64_t> draws;
  std::set<pid_t> processes = {getpid()};
  for (const Report& report : reports.items()) {
    draws.insert(report.draw);
    processes.insert(report.process);
    EXPECT_EQ(report.threads == 1 + kSanitizerThreads, Forks());
  }
  EXPECT_EQ(draws.size(), size_t{kActors});
  EXPECT_EQ(processes.size(), Forks() ? 1U + kActors : 1U);
}

TEST_P(LayoutTest, FortyActorsGetTheirOwnAnswersDespiteDelays) {
  const RunResult result =
      Perform(CheckOwnAnswers, {"actors={count: 40, groups: 2, streams: 3}", "stop.steps=20000"});
  EXPECT_EQ(result.status, RunStatus::kFinished) << result.reason;
  EXPECT_EQ(result.end.totals.steps, 20000);
}

TEST_P(LayoutTest, AnActorsErrorFailsTheRunWithItsNameAndText) {
  const RunResult result = PerformMishap([] { throw std::runtime_error("the sky fell"); });
  EXPECT_EQ(result.status, RunStatus::kFailed);
  EXPECT_EQ(result.reason, "hogpen-actor-1 failed: the sky fell");
}

TEST_P(LayoutTest, AStalledActorIsNamedRatherThanThoseWhoWaitForIt) {
  // Long enough to be noticed, and short enough for a thread to be joined afterwards.
  const RunResult result = PerformMishap([] { sleep(4); }, {"deadlines.progress=1"});
  EXPECT_EQ(result.status, RunStatus::kFailed);
  EXPECT_THAT(result.reason, HasSubstr("has made no progress for 1 s"));
  // Coroutines share a thread, so one that blocks it stalls them all.
  if (GetParam() != "async") {
    EXPECT_THAT(result.reason, HasSubstr("hogpen-actor-1"));
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, LayoutTest,
                         testing::Values("processes", "threads", "async", "server"),
                         [](const auto& info) { return info.param; });

TEST(NurseryTest, StartsAnActorAgainAfterTheLearnerHasStartedThreads) {
  const Scoreboard scoreboard(1);
  Nursery nursery(scoreboard, [](int /*actor*/, int restart) {
    if (restart == 0) raise(SIGKILL);
    _exit(40 + restart);
  });
  const std::jthread thread([](const std::stop_token& stop) {
    while (!stop.stop_requested()) std::this_thread::yield();
  });
  for (const char* ending : {"was killed by SIGKILL", "exited with status 41"}) {
    nursery.Spawn(0);
    const auto ended = [&] { return nursery.Ended(0).has_value(); };
    while (!ended()) scoreboard.news().Wait(ended);
    EXPECT_EQ(nursery.Ended(0), ending);
  }
}

}  // namespace
}  // namespace hogpen
