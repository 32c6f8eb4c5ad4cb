// What every engine does for many threads at once, each on its own stream.
#include <gtest/gtest.h>

#include <latch>
#include <thread>
#include <vector>

#include "tests/engines/engine_suite.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

constexpr int kSteps = 25;

// As a layout does: each thread makes its objects, and goes on once all have. `set_up` takes the
// thread's index and returns its loop.
template <typename SetUp>
void RunActors(const Rig& rig, int count, const SetUp& set_up) {
  std::latch made(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      const auto stream = rig.engine().device().MakeStream();
      const auto scope = stream->Enter();
      const auto loop = set_up(i);
      made.arrive_and_wait();
      loop();
    });
  }
}

TEST_P(EngineTest, ThreadsGetTheirOwnResults) {
  // More than LibTorch's pool has streams.
  constexpr int kThreads = 36;
  const Architecture architecture = SmallConv();
  const Rig reference(Reference(), architecture);
  const std::vector<float> outputs = reference.Predict(0, Rig::kRows);
  const auto reference_trainer = reference.MakeTrainer({.rows = 3});
  std::vector<std::vector<float>> gradients;
  for (int i = 0; i < kThreads; ++i) {
    reference.Train(*reference_trainer, Batch(architecture, 3, i));
    gradients.emplace_back(reference_trainer->gradient().begin(),
                           reference_trainer->gradient().end());
  }

  const Rig rig(GetParam(), architecture);
  const int columns = architecture.outputs();
  RunActors(rig, kThreads, [&](int i) {
    return [&, i, predictor = rig.engine().MakePredictor({.max_rows = 4, .reread = i % 2 == 0}),
            trainer = rig.MakeTrainer({.rows = 3})] {
      for (int step = 0; step < kSteps / 5; ++step) {
        const int which = (i + step) % kThreads;
        rig.Submit(*trainer, Batch(architecture, 3, which));
        EXPECT_LT(RelativeError(Outputs(*predictor, {rig.rows(which, 4)}),
                                std::span(outputs).subspan(which * columns, 4 * columns)),
                  kTolerance);
        trainer->Finish();
        EXPECT_LT(RelativeError(trainer->gradient(), gradients[which]), kTolerance);
      }
    };
  });
}

TEST_P(EngineTest, ThreadsTrainOneModelWithoutLocks) {
  constexpr int kThreads = 6;
  const Rig rig(GetParam(), Tiny(), {.optimizer = {.kind = OptimizerKind::kSgd}});
  Batch batch(Tiny(), 2, 1);
  batch.actions[0] = 0;
  batch.actions[1] = 1;
  const auto measure = rig.MakeTrainer({.rows = 2, .use = GradientUse::kDiscard});
  const float before = rig.Train(*measure, batch).loss;
  RunActors(rig, kThreads, [&](int /*index*/) {
    return [&, trainer = rig.MakeTrainer({.rows = 2, .use = GradientUse::kApply})] {
      for (int step = 0; step < kSteps; ++step) rig.Train(*trainer, batch);
    };
  });
  EXPECT_EQ(rig.model().updates(), kThreads * kSteps);
  EXPECT_LT(rig.Train(*measure, batch).loss, before / 10);
}

}  // namespace
}  // namespace hogpen
