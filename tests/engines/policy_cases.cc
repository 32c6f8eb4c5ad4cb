// The policy losses of every engine, against autograd's gradients of their definitions.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "algorithms/registry.h"
#include "common/random.h"
#include "engines/cpu/formula_runner.h"
#include "tests/engines/engine_suite.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

constexpr int kCapacity = 300;

Distribution PolicyOf(const std::vector<int>& sizes, int continuous, bool masked) {
  Distribution policy{.continuous = continuous, .masked = masked};
  const std::vector<int64_t> choices(sizes.begin(), sizes.end());
  policy.SetChoices(choices);
  return policy;
}

Architecture ModelFor(const Distribution& policy) {
  return ActorCritic({.shape = {7}},
                     {{.kind = LayerKind::kLinear, .outputs = 13}, {.kind = LayerKind::kTanh}},
                     policy.logits + policy.continuous, policy.continuous,
                     /*value_network=*/policy.masked);
}

Program ProgramOf(const std::string& algorithm, const Distribution& policy,
                  const HyperparameterValues& settings = {}) {
  return AlgorithmOf({.algorithm = algorithm}).build({ModelFor(policy), policy, settings});
}

Columns StepColumns(const Distribution& policy) {
  Columns columns = policy.ActionColumns();
  for (const char* const name : {"target", "advantage", "log_probability", "value"})
    columns.push_back({name});
  return columns;
}

// Steps as a policy somewhat unlike the rig's took them, so that every kind of clipping happens.
struct Steps {
  Steps(const Rig& rig, const Distribution& policy, const std::vector<int>& sizes)
      : table(StepColumns(policy), kCapacity) {
    Random random(3);
    const Program program = ProgramOf("ppo", policy);
    cpu::FormulaRunner act(program.act, kCapacity);
    cpu::FormulaRunner value(program.value, kCapacity);
    for (int i = 0; i < kCapacity; ++i) {
      rows.push_back(random.Below(Rig::kRows));
      act.DrawNoise(i, random);
      if (!policy.masked) continue;
      for (auto* mask = table.row<uint8_t>(table.Find("mask"), i); const int size : sizes) {
        std::generate_n(mask, size, [&] { return random.Below(2); });
        mask[random.Below(size)] = 1;
        mask += size;
      }
    }
    const std::vector<float> outputs = rig.Predict(0, Rig::kRows);
    for (cpu::FormulaRunner* const runner : {&act, &value}) {
      runner->Bind(kOutputBuffer, outputs.data(), program.model.outputs(), rows.data());
      runner->Bind(table);
      runner->Run(kCapacity);
    }
    for (int i = 0; i < kCapacity; ++i) {
      at("target", i) = random.Uniform(-3, 3);
      at("advantage", i) = random.Normal();
      at("log_probability", i) += random.Uniform(-0.6F, 0.6F);
      at("value", i) += random.Uniform(-1, 1);
    }
  }

  float& at(const char* column, int row) const {
    return *table.row<float>(table.Find(column), row);
  }

  Table table;
  std::vector<int32_t> rows;
};

TrainingResult Train(const Rig& rig, Trainer& trainer, const Steps& steps, const Program& program,
                     int count) {
  const Table labels(program.loss.columns(), kCapacity);
  std::vector<int32_t> first(count);
  std::iota(first.begin(), first.end(), 0);
  labels.Gather(steps.table, first);
  Coefficients coefficients = program.coefficients(0);
  coefficients[kLargestReturn] = 0.75F;
  trainer.Submit({.inputs = &rig.inputs(),
                  .rows = std::span(steps.rows).first(count),
                  .labels = &labels,
                  .coefficients = coefficients});
  trainer.Finish();
  return trainer.result();
}

TEST_P(EngineTest, PolicyLossesMatchTheReferenceForEveryKindOfAction) {
  struct Actions {
    std::vector<int> sizes;
    int continuous = 0;
    bool masked = false;
  };
  const HyperparameterValues weights = {{"learn.value_weight", 0.7}, {"learn.entropy_weight", 0.3}};
  const HyperparameterValues clips = {
      {"learn.entropy_weight", 0}, {"learn.clip", 0.1}, {"learn.value_clip", 0.4}};
  for (const auto& [sizes, continuous, masked] :
       std::vector<Actions>{{{4}}, {{5}, 0, true}, {{}, 3}, {{2, 2, 3, 1, 7}, 2, true}}) {
    const Distribution policy = PolicyOf(sizes, continuous, masked);
    const Rig reference(Reference(), ModelFor(policy));
    const Rig rig(GetParam(), ModelFor(policy));
    const Steps steps(reference, policy, sizes);
    for (int index = 0; const Program& program :
                        {ProgramOf("actor_critic", policy, weights),
                         ProgramOf("ppo", policy, weights), ProgramOf("ppo", policy, clips)}) {
      ++index;
      const auto expected = reference.MakeTrainer({.rows = kCapacity, .loss = &program.loss});
      const auto actual = rig.MakeTrainer({.rows = kCapacity, .loss = &program.loss});
      // The smaller batches show that nothing is left of the first.
      for (const int count : {kCapacity, 37, 1}) {
        SCOPED_TRACE(testing::Message()
                     << policy.logits << " logits, loss " << index << ", " << count << " rows");
        const TrainingResult wanted = Train(reference, *expected, steps, program, count);
        const TrainingResult result = Train(rig, *actual, steps, program, count);
        EXPECT_NEAR(result.loss, wanted.loss, kTolerance);
        for (int i = 0; i < kMaxLossStatistics; ++i) {
          EXPECT_NEAR(result.statistics[i], wanted.statistics[i], kTolerance) << i;
        }
        EXPECT_LT(RelativeError(actual->gradient(), expected->gradient()), kTolerance);
      }
      steps.at("advantage", 7) = INFINITY;
      EXPECT_FALSE(std::isfinite(Train(rig, *actual, steps, program, kCapacity).gradient_norm));
      steps.at("advantage", 7) = 1;
    }
  }
}

}  // namespace
}  // namespace hogpen
