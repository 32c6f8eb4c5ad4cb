#include "engines/cpu/cpu_engine.h"

#include <gtest/gtest.h>
#include <xmmintrin.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "common/error.h"
#include "engines/cpu/kernel_engine.h"
#include "engines/cpu/kernels/kernels.h"
#include "tests/engines/cpu/reference.h"
#include "tests/engines/cpu/scenario.h"

namespace hogpen {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

std::vector<float> Copy(std::span<const float> values) { return {values.begin(), values.end()}; }

bool SameBits(std::span<const float> a, std::span<const float> b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size_bytes()) == 0;
}

double Norm(std::span<const double> values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  return std::sqrt(squares);
}

double Distance(std::span<const float> actual, std::span<const double> expected) {
  std::vector<double> difference(expected.begin(), expected.end());
  for (size_t i = 0; i < difference.size(); ++i) difference[i] -= actual[i];
  return Norm(difference);
}

// Its first layers turn some infinities into finite values.
Scenario SmallScenario() {
  const LayerSpec body[] = {{.kind = LayerKind::kRelu},
                            {.kind = LayerKind::kTanh},
                            {.kind = LayerKind::kConv, .outputs = 5, .kernel = 2}};
  return {1, Architecture({.shape = {2, 4, 3}}, body, {{.outputs = 3}}), 4};
}

struct Build {
  const char* name;
  const cpu::Kernels* kernels;
  InstructionSet needs;
};
void PrintTo(const Build& build, std::ostream* out) { *out << build.name; }

std::vector<Build> RunnableBuilds() {
  std::vector<Build> builds = {
      {"Portable", &cpu::portable::kKernels, InstructionSet::kPortable},
      {"Avx2", &cpu::avx2::kKernels, InstructionSet::kAvx2},
      {"Avx512", &cpu::avx512::kKernels, InstructionSet::kAvx512},
      {"Emulated512", &cpu::emulated512::kKernels, InstructionSet::kPortable}};
  std::erase_if(builds, [](const Build& b) { return b.needs > SupportedInstructionSets().back(); });
  return builds;
}

class CpuEngineTest : public testing::TestWithParam<Build> {
 protected:
  static std::unique_ptr<Engine> Make(const Scenario& scenario, OptimizerSettings optimizer = {}) {
    return cpu::MakeKernelEngine({.model = &scenario.model(), .optimizer = optimizer},
                                 *GetParam().kernels);
  }
};

TEST_P(CpuEngineTest, MatchesTheReferenceAndLeavesGapsZero) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Scenario scenario(seed);
    SCOPED_TRACE("seed " + std::to_string(seed) + ": " + scenario.Describe());
    const Reference expected = ComputeReference(scenario.model(), scenario.batch());
    const auto engine = Make(scenario);

    const auto predictor = engine->MakePredictor({.max_rows = scenario.rows() + 3});
    predictor->Submit(scenario.all_rows());
    ASSERT_EQ(predictor->outputs().size(), expected.outputs.size());
    ASSERT_LT(Distance(predictor->outputs(), expected.outputs), 2e-5 * Norm(expected.outputs));

    const auto trainer = engine->MakeTrainer({.rows = scenario.rows(), .loss = scenario.loss()});
    trainer->Submit(scenario.batch());
    const double norm = Norm(expected.gradient);
    EXPECT_NEAR(trainer->result().loss, expected.loss, 1e-5);
    EXPECT_NEAR(trainer->result().gradient_norm, norm, 2e-5 * norm);
    std::vector<float> gaps = Copy(trainer->gradient());
    for (const auto& [name, slot] : scenario.model().architecture().Tensors()) {
      const auto part = std::span(expected.gradient).subspan(slot.offset, slot.size);
      ASSERT_LE(Distance(trainer->gradient().subspan(slot.offset, slot.size), part),
                (5e-5 * Norm(part)) + (1e-6 * norm))
          << name;
      std::fill_n(gaps.begin() + slot.offset, slot.size, 0.0F);
    }
    ASSERT_EQ(std::ranges::count(gaps, 0.0F), std::ssize(gaps));
  }
}

TEST_P(CpuEngineTest, ABatchThatIsTrainedInChunksMatchesTheReference) {
  const LayerSpec body[] = {{.kind = LayerKind::kLinear, .outputs = 700},
                            {.kind = LayerKind::kTanh}};
  Scenario scenario(1, Architecture({.shape = {5}}, body, {{.outputs = 3}}), 450);
  const Reference expected = ComputeReference(scenario.model(), scenario.batch());
  const auto engine = Make(scenario);
  const auto trainer = engine->MakeTrainer({.rows = scenario.rows(), .loss = scenario.loss()});
  for (int time = 0; time < 2; ++time) {
    trainer->Submit(scenario.batch());
    EXPECT_NEAR(trainer->result().loss, expected.loss, 1e-5);
    EXPECT_LT(Distance(trainer->gradient(), expected.gradient), 2e-5 * Norm(expected.gradient));
  }
  scenario.inputs().floats(0).front() = kInfinity;
  trainer->Submit(scenario.batch());
  EXPECT_TRUE(std::isnan(trainer->result().gradient_norm));
}

TEST_P(CpuEngineTest, EarlierCallsLeaveNoTrace) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Scenario scenario(seed);
    SCOPED_TRACE(scenario.Describe());
    const auto engine = Make(scenario);
    const auto predictor = engine->MakePredictor({.max_rows = scenario.rows()});
    const auto trainer =
        engine->MakeTrainer({.rows = scenario.rows(), .max_norm = 0.1F, .loss = scenario.loss()});
    const Rows first_row{.buffer = &scenario.inputs(), .count = 1};
    predictor->Submit(first_row);
    trainer->Submit(scenario.batch());
    const std::vector<float> outputs = Copy(predictor->outputs());
    const std::vector<float> gradient = Copy(trainer->gradient());

    // NaN weights fill every private buffer with values that would spoil any later result.
    const std::span<float> weights = scenario.model().weights(Weights::kOnline);
    engine->CopyWeights(Weights::kOnline, Weights::kSnapshot);
    std::ranges::fill(weights, kNan);
    scenario.model().MarkChanged(Weights::kOnline);
    predictor->Submit(scenario.all_rows());
    trainer->Submit(scenario.batch());
    ASSERT_TRUE(std::isnan(predictor->outputs()[0]));
    engine->CopyWeights(Weights::kSnapshot, Weights::kOnline);

    predictor->Submit(first_row);
    trainer->Submit(scenario.batch());
    ASSERT_TRUE(SameBits(predictor->outputs(), outputs));
    ASSERT_TRUE(SameBits(trainer->gradient(), gradient));
  }
}

TEST_P(CpuEngineTest, ARowHasTheSameBitsInAnyBatch) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Scenario scenario(seed);
    SCOPED_TRACE(scenario.Describe());
    const auto engine = Make(scenario);
    const auto alone = engine->MakePredictor({.max_rows = 1});
    std::vector<float> expected;
    for (int row = 0; row < scenario.rows(); ++row) {
      alone->Submit({.buffer = &scenario.inputs(), .first = row, .count = 1});
      expected.insert(expected.end(), alone->outputs().begin(), alone->outputs().end());
    }
    const int split = scenario.rows() / 3;
    const Rows parts[] = {{&scenario.inputs(), 0, split},
                          {&scenario.inputs(), split, scenario.rows() - split}};
    const auto together = engine->MakePredictor({.max_rows = scenario.rows()});
    together->Submit(parts);
    ASSERT_TRUE(SameBits(together->outputs(), expected));
  }
}

TEST_P(CpuEngineTest, RereadSeesAnUnannouncedWrite) {
  Scenario scenario = SmallScenario();
  const auto engine = Make(scenario);
  const auto predictor = engine->MakePredictor({.max_rows = scenario.rows(), .reread = true});
  const auto trainer = engine->MakeTrainer({.rows = scenario.rows(),
                                            .use = GradientUse::kDiscard,
                                            .reread = true,
                                            .loss = scenario.loss()});
  predictor->Submit(scenario.all_rows());
  trainer->Submit(scenario.batch());
  for (float& weight : scenario.model().weights(Weights::kOnline)) weight *= 2;
  predictor->Submit(scenario.all_rows());
  trainer->Submit(scenario.batch());

  const Reference expected = ComputeReference(scenario.model(), scenario.batch());
  EXPECT_LT(Distance(predictor->outputs(), expected.outputs), 1e-5);
  EXPECT_LT(Distance(trainer->gradient(), expected.gradient), 1e-5);
  EXPECT_EQ(trainer->result().gradient_norm, 0);
}

TEST_P(CpuEngineTest, AppliesClippedGradientsAsTorchOptimDoes) {
  for (const auto kind : {OptimizerKind::kSgd, OptimizerKind::kRmsProp, OptimizerKind::kAdam}) {
    Scenario scenario = SmallScenario();
    const OptimizerSettings s{.kind = kind, .epsilon = 1e-5};
    const auto engine = Make(scenario, s);
    const auto trainer = engine->MakeTrainer({.rows = scenario.rows(),
                                              .use = GradientUse::kApply,
                                              .max_norm = 0.05F,
                                              .loss = scenario.loss()});
    const std::span<const float> weights = scenario.model().weights(Weights::kOnline);
    std::vector<double> expected(weights.begin(), weights.end());
    std::vector<double> m(weights.size());
    std::vector<double> v(weights.size());
    for (int step = 1; step <= 4; ++step) {
      const auto gradient = ComputeReference(scenario.model(), scenario.batch()).gradient;
      const double scale = 0.05 / (Norm(gradient) + 1e-6);
      ASSERT_LT(scale, 1);
      for (size_t i = 0; i < expected.size(); ++i) {
        const double g = gradient[i] * scale;
        m[i] = std::lerp(g, m[i], s.beta1);
        v[i] = std::lerp(g * g, v[i], kind == OptimizerKind::kAdam ? s.beta2 : s.alpha);
        double direction = g;
        if (kind == OptimizerKind::kRmsProp) direction = g / (std::sqrt(v[i]) + s.epsilon);
        if (kind == OptimizerKind::kAdam) {
          direction = m[i] / (1 - std::pow(s.beta1, step)) /
                      (std::sqrt(v[i] / (1 - std::pow(s.beta2, step))) + s.epsilon);
        }
        expected[i] -= scenario.batch().rates.learning_rate * direction;
      }
      trainer->Submit(scenario.batch());
      ASSERT_LT(Distance(weights, expected), 1e-5 * Norm(expected));
    }
    EXPECT_EQ(scenario.model().updates(), 4);
  }
}

TEST_P(CpuEngineTest, AppliesNothingAfterANonFiniteInputOrTarget) {
  for (const float bad : {kNan, kInfinity, -kInfinity}) {
    for (const bool in_target : {false, true}) {
      Scenario scenario = SmallScenario();
      const SharedModel& model = scenario.model();
      const auto engine = Make(scenario);
      const auto trainer = engine->MakeTrainer({.rows = scenario.rows(),
                                                .use = GradientUse::kApply,
                                                .max_norm = 1,
                                                .loss = scenario.loss()});
      trainer->Submit(scenario.batch());
      const std::vector<float> weights = Copy(model.weights(Weights::kOnline));
      const std::vector<float> first = Copy(model.first_moment());
      const std::vector<float> second = Copy(model.second_moment());

      (in_target ? scenario.targets().back() : scenario.inputs().floats(3).back()) = bad;
      trainer->Submit(scenario.batch());
      EXPECT_FALSE(std::isfinite(trainer->result().gradient_norm));
      EXPECT_TRUE(SameBits(model.weights(Weights::kOnline), weights));
      EXPECT_TRUE(SameBits(model.first_moment(), first));
      EXPECT_TRUE(SameBits(model.second_moment(), second));
      EXPECT_EQ(model.updates(), 1);
    }
  }
}

TEST_P(CpuEngineTest, FlushesDenormalMomentsAndRestoresTheThreadsMode) {
  Scenario scenario = SmallScenario();
  const auto engine = Make(scenario);
  const std::span<float> moment = scenario.model().first_moment();
  std::ranges::fill(moment, std::numeric_limits<float>::min());
  constexpr unsigned kModeBits = 0xffc0;
  const unsigned mode = _mm_getcsr() & kModeBits;
  engine->MakeOptimizer()->Apply(std::vector<float>(moment.size()), 0.01F);
  for (const auto& [name, slot] : scenario.model().architecture().Tensors()) {
    EXPECT_TRUE(SameBits(moment.subspan(slot.offset, slot.size), std::vector<float>(slot.size)))
        << name;
  }
  engine->MakePredictor({.max_rows = scenario.rows()})->Submit(scenario.all_rows());
  engine->MakeTrainer({.rows = scenario.rows(), .loss = scenario.loss()})->Submit(scenario.batch());
  EXPECT_EQ(_mm_getcsr() & kModeBits, mode);
}

TEST_P(CpuEngineTest, TanhIsAccurateAtEveryMagnitude) {
  std::vector<float> x = {0, kInfinity, -kInfinity};
  for (int i = -6000; i < 1000; ++i) x.push_back(std::exp(i / 100.0F) * (i % 2 == 0 ? 1 : -1));
  const int64_t size = std::ssize(x);
  x.resize(size + cpu::kSlack, kNan);
  std::vector<float> y(x.size());
  GetParam().kernels->activation({Operation::kTanh}, x.data(), size + 1, y.data());
  for (int64_t i = 0; i < size; ++i) {
    const double expected = std::tanh(double{x[i]});
    ASSERT_NEAR(y[i], expected, 4e-7 * std::abs(expected)) << x[i];
  }
  EXPECT_TRUE(std::isnan(y[size]));
}

TEST_P(CpuEngineTest, RefusesABatchThatDoesNotFit) {
  Scenario scenario = SmallScenario();
  const auto engine = Make(scenario);
  EXPECT_THROW(engine->MakePredictor({.max_rows = 3})->Submit(scenario.all_rows()), RunError);
  EXPECT_THROW(engine->MakeTrainer({.rows = 3, .loss = scenario.loss()})->Submit(scenario.batch()),
               RunError);
  EXPECT_THROW(engine->MakeTrainer({.rows = 50, .loss = scenario.loss()})->Submit(scenario.batch()),
               RunError);
  // An action that has no output is never trained on.
  scenario.actions().back() = scenario.model().architecture().outputs();
  const auto trainer = engine->MakeTrainer({.rows = 4, .loss = scenario.loss()});
  trainer->Submit(scenario.batch());
  const std::vector<float> gradient = Copy(trainer->gradient());
  scenario.targets().back() *= -1;
  trainer->Submit(scenario.batch());
  EXPECT_EQ(Copy(trainer->gradient()), gradient);
}

INSTANTIATE_TEST_SUITE_P(All, CpuEngineTest, testing::ValuesIn(RunnableBuilds()),
                         testing::PrintToStringParamName());

TEST(MakeCpuEngineTest, PicksTheBestKernelsAndRefusesThoseTheMachineLacks) {
  const Scenario scenario = SmallScenario();
  const EngineSpec spec{.model = &scenario.model()};
  const InstructionSet best = SupportedInstructionSets().back();
  EXPECT_EQ(MakeCpuEngine(spec)->Description(), MakeCpuEngine(spec, best)->Description());
  EXPECT_EQ(MakeCpuEngine(spec, InstructionSet::kPortable)->Description(), "portable kernels");
  if (best != InstructionSet::kAvx512) {
    EXPECT_THROW(MakeCpuEngine(spec, InstructionSet::kAvx512), UsageError);
  }
}

}  // namespace
}  // namespace hogpen
