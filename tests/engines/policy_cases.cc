// The policy losses of every engine, against autograd's gradients of their definitions.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "common/random.h"
#include "tests/engines/engine_suite.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

constexpr int kCapacity = 300;

Distribution PolicyOf(const std::vector<int>& sizes, int continuous, bool masked) {
  Distribution policy{.continuous = continuous, .masked = masked};
  const std::vector<int64_t> choices(sizes.begin(), sizes.end());
  policy.SetChoices(choices.data(), static_cast<int>(choices.size()));
  return policy;
}

Architecture ModelFor(const Distribution& policy) {
  return ActorCritic({.shape = {7}},
                     {{.kind = LayerKind::kLinear, .outputs = 13}, {.kind = LayerKind::kTanh}},
                     policy.value_at(), policy.continuous, /*value_network=*/policy.masked);
}

// Steps as a policy somewhat unlike the rig's took them, so that every kind of clipping happens.
struct Steps {
  Steps(const Rig& rig, const Distribution& policy)
      : table(ClippedSurrogateLoss{policy}.Labels(), kCapacity) {
    Random random(3);
    const std::vector<float> outputs = rig.Predict(0, Rig::kRows);
    std::vector<float> scratch(policy.logits);
    for (int i = 0; i < kCapacity; ++i) {
      rows.push_back(random.Below(Rig::kRows));
      const float* const row = &outputs[rows.back() * rig.model().architecture().outputs()];
      auto* const mask = table.row<uint8_t>(ClippedSurrogateLoss::kMask, i);
      policy.ForEachChoice(row, mask, [&](int /*index*/, Categorical choice, int first) {
        if (!policy.masked) return;
        std::generate_n(mask + first, choice.size, [&] { return random.Below(2); });
        mask[first + random.Below(choice.size)] = 1;
      });
      policy.Sample(row, mask, random, scratch.data(), table.row<int32_t>(0, i),
                    table.row<float>(1, i));
      const auto set = [&](int column, float value) { *table.row<float>(column, i) = value; };
      set(ClippedSurrogateLoss::kTarget, random.Uniform(-3, 3));
      set(ClippedSurrogateLoss::kAdvantage, random.Normal());
      set(ClippedSurrogateLoss::kLogProbability,
          policy.LogProbability(row, ActionIn(table.View(), i)) + random.Uniform(-0.6F, 0.6F));
      set(ClippedSurrogateLoss::kValue, row[policy.value_at()] + random.Uniform(-1, 1));
    }
  }

  Table table;
  std::vector<int32_t> rows;
};

TrainingResult Train(const Rig& rig, Trainer& trainer, const Steps& steps,
                     const Objective& objective, int count) {
  const Table labels(LabelsOf(objective), kCapacity);
  std::vector<int32_t> first(count);
  std::iota(first.begin(), first.end(), 0);
  labels.Gather(steps.table, first);
  trainer.Submit({.inputs = &rig.inputs(),
                  .rows = std::span(steps.rows).first(count),
                  .labels = &labels,
                  .objective = &objective});
  trainer.Finish();
  return trainer.result();
}

TEST_P(EngineTest, PolicyLossesMatchTheReferenceForEveryKindOfAction) {
  for (const Distribution& policy : {PolicyOf({4}, 0, false), PolicyOf({5}, 0, true),
                                     PolicyOf({}, 3, false), PolicyOf({2, 2, 3, 1, 7}, 2, true)}) {
    const Rig reference(Reference(), ModelFor(policy));
    const Rig rig(GetParam(), ModelFor(policy));
    const Steps steps(reference, policy);
    // A trainer is made with coefficients of zero, and takes the real ones with each batch.
    for (const auto& [made, given] : std::vector<std::pair<Objective, Objective>>{
             {PolicyGradientLoss{policy}, PolicyGradientLoss{policy, 0.7F, 0.3F, 1.5F}},
             {ClippedSurrogateLoss{policy}, ClippedSurrogateLoss{policy, 0.7F, 0.3F, 0.2F}},
             {ClippedSurrogateLoss{policy}, ClippedSurrogateLoss{policy, 0.5F, 0, 0.1F, 0.4F}}}) {
      const auto expected = reference.engine().MakeTrainer({.rows = kCapacity, .objective = made});
      const auto actual = rig.engine().MakeTrainer({.rows = kCapacity, .objective = made});
      // The smaller batches show that nothing is left of the first.
      for (const int count : {kCapacity, 37, 1}) {
        SCOPED_TRACE(testing::Message() << policy.logits << " logits, loss " << given.index()
                                        << ", " << count << " rows");
        const TrainingResult wanted = Train(reference, *expected, steps, given, count);
        const TrainingResult result = Train(rig, *actual, steps, given, count);
        EXPECT_NEAR(result.loss, wanted.loss, kTolerance);
        for (int i = 0; i < kMaxLossStatistics; ++i) {
          EXPECT_NEAR(result.statistics[i], wanted.statistics[i], kTolerance) << i;
        }
        EXPECT_LT(RelativeError(actual->gradient(), expected->gradient()), kTolerance);
      }
      *steps.table.row<float>(ClippedSurrogateLoss::kAdvantage, 7) = INFINITY;
      EXPECT_FALSE(std::isfinite(Train(rig, *actual, steps, given, kCapacity).gradient_norm));
      *steps.table.row<float>(ClippedSurrogateLoss::kAdvantage, 7) = 1;
    }
  }
}

}  // namespace
}  // namespace hogpen
