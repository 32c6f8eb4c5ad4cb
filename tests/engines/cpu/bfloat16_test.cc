#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "common/machine/machine.h"
#include "common/random.h"
#include "engines/cpu/bfloat16/products.h"
#include "engines/cpu/buffer.h"
#include "engines/cpu/cpu_engine.h"
#include "engines/cpu/kernel_engine.h"
#include "tests/engines/cpu/scenario.h"

namespace hogpen {
namespace {

using cpu::Grid;
using cpu::Offsets;
using cpu::Ramp;

struct Tiles {
  const char* name;
  cpu::Kernels kernels;
};
void PrintTo(const Tiles& tiles, std::ostream* out) { *out << tiles.name; }

std::vector<Tiles> RunnableTiles() {
  using enum cpu::Bfloat16Unit;
  std::vector<Tiles> all = {{"EmulatedAmx", cpu::emulated_amx::RoundingKernels(kAmx)},
                            {"EmulatedVectors", cpu::emulated_amx::RoundingKernels(kVectors)}};
  if (EnableAmx()) all.push_back({"Amx", cpu::amx::RoundingKernels(kAmx)});
  if (__builtin_cpu_supports("avx512bf16"))
    all.push_back({"Vectors", cpu::amx::RoundingKernels(kVectors)});
  return all;
}

// To eight significant bits, and a tie to the even one.
double Rounded(float value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
}

// With NaN in the slack, which must reach no result.
std::vector<float> Normals(int64_t size, Random& random) {
  std::vector<float> values(size + cpu::kSlack, std::numeric_limits<float>::quiet_NaN());
  std::generate_n(values.begin(), size, [&] { return random.Normal(); });
  return values;
}

double RelativeDistance(std::span<const float> actual, std::span<const float> expected) {
  double apart = 0;
  double whole = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    apart += std::pow(actual[i] - expected[i], 2);
    whole += std::pow(expected[i], 2);
  }
  return whole > 0 ? std::sqrt(apart / whole) : apart;
}

// All but the first have a bias too, and add to the result.
enum class Extras : uint8_t { kNone, kRelu, kGate };

class Bfloat16Test : public testing::TestWithParam<Tiles> {
 protected:
  static const cpu::Kernels& kernels() { return GetParam().kernels; }

  // The right operand is in panels, and each row of the result is followed by three other floats.
  void CheckMultiply(const Offsets& rows, const Offsets& depth, int64_t columns, Extras extras) {
    const int64_t panel = kernels().panel;
    const int64_t panel_stride = panel * std::ssize(depth);
    const int64_t stride = columns + 3;
    const std::vector<float> a = Normals(rows.back() + depth.back() + 1, random_);
    const std::vector<float> b = Normals(((columns / panel) + 1) * panel_stride, random_);
    const std::vector<float> bias = Normals(columns, random_);
    const std::vector<float> before = Normals(std::ssize(rows) * stride, random_);
    const Offsets c_rows = Ramp(std::ssize(rows), stride);
    const std::vector<float> gate = Normals(std::ssize(rows) * stride, random_);
    const bool adds = extras != Extras::kNone;
    std::vector<float> c = before;
    kernels().multiply({std::ssize(rows), columns, std::ssize(depth), a.data(), rows.data(),
                        depth.data(), b.data(), panel, panel_stride, c.data(), c_rows.data(),
                        adds ? bias.data() : nullptr, adds, extras == Extras::kRelu,
                        extras == Extras::kGate ? gate.data() : nullptr});
    for (int64_t at = 0; at < std::ssize(rows) * stride; ++at) {
      const int64_t j = at % stride;
      if (j >= columns) {
        ASSERT_EQ(c[at], before[at]);
        continue;
      }
      double sum = adds ? before[at] + bias[j] : 0;
      for (int64_t k = 0; k < std::ssize(depth); ++k) {
        sum += Rounded(a[rows[at / stride] + depth[k]]) *
               Rounded(b[(j / panel * panel_stride) + (k * panel) + (j % panel)]);
      }
      if (adds && (extras == Extras::kRelu ? sum : gate[at]) <= 0) sum = 0;
      ASSERT_NEAR(c[at], sum, 1e-4) << at / stride << ", " << j;
    }
  }

  Random random_{1};
};

TEST_P(Bfloat16Test, MultipliesRoundedOperandsInEveryLayout) {
  for (const auto [rows, columns, depth] : std::vector<std::array<int64_t, 3>>{{16, 16, 16},
                                                                               {17, 33, 32},
                                                                               {70, 48, 118},
                                                                               {32, 275, 49},
                                                                               {49, 20, 530},
                                                                               {130, 70, 40}}) {
    for (const Extras extras : {Extras::kNone, Extras::kRelu, Extras::kGate}) {
      SCOPED_TRACE(testing::Message() << rows << " x " << columns << " x " << depth);
      CheckMultiply(Ramp(rows, depth), Ramp(depth, 1), columns, extras);
      CheckMultiply(Ramp(rows, 1), Ramp(depth, rows), columns, extras);
    }
  }
  CheckMultiply(Ramp(1, 40), Ramp(40, 1), 40, Extras::kNone);
  // The patches of an image, with lines of 8 and of 20 values, and their transpose.
  for (const int64_t line : {8, 20}) {
    const Offsets corners = Grid({{7, 200}, {6, 4}});
    const Offsets taps = Grid({{9, 50}, {line, 1}});
    CheckMultiply(corners, taps, 32, Extras::kRelu);
    CheckMultiply(taps, corners, 32, Extras::kNone);
  }
}

TEST_P(Bfloat16Test, TakesDotProductsOfRoundedOperands) {
  for (const auto [rows, outputs, depth] :
       std::vector<std::array<int64_t, 3>>{{1, 16, 256}, {35, 50, 301}, {20, 260, 600}}) {
    const std::vector<float> x = Normals(rows * depth, random_);
    const std::vector<float> weight = Normals(outputs * depth, random_);
    const std::vector<float> bias = Normals(outputs, random_);
    std::vector<float> y = Normals(rows * outputs, random_);
    kernels().dot({rows, outputs, depth, x.data(), weight.data(), bias.data(), y.data(), true});
    for (int64_t at = 0; at < rows * outputs; ++at) {
      double sum = bias[at % outputs];
      for (int64_t k = 0; k < depth; ++k)
        sum += Rounded(x[(at / outputs * depth) + k]) * Rounded(weight[(at % outputs * depth) + k]);
      ASSERT_NEAR(y[at], std::max(sum, 0.0), 1e-4) << at;
    }
  }
}

TEST_P(Bfloat16Test, AModelIsNearItsFloat32SelfAndARowHasTheSameBitsInAnyBatch) {
  int rounded = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Scenario scenario(seed);
    SCOPED_TRACE(scenario.Describe());
    std::vector<std::vector<float>> outputs;
    std::vector<std::vector<float>> gradients;
    for (const cpu::Kernels* each : {&cpu::emulated512::kKernels, &kernels()}) {
      const auto engine = cpu::MakeKernelEngine({.model = &scenario.model()}, *each);
      const auto predictor = engine->MakePredictor({.max_rows = scenario.rows()});
      const auto trainer = engine->MakeTrainer({.rows = scenario.rows(), .loss = scenario.loss()});
      predictor->Submit(scenario.all_rows());
      trainer->Submit(scenario.batch());
      outputs.emplace_back(predictor->outputs().begin(), predictor->outputs().end());
      gradients.emplace_back(trainer->gradient().begin(), trainer->gradient().end());
      predictor->Submit({.buffer = &scenario.inputs(), .count = 1});
      const std::span<const float> alone = predictor->outputs();
      ASSERT_TRUE(std::ranges::equal(alone, std::span(outputs.back()).first(alone.size())));
    }
    EXPECT_LT(RelativeDistance(outputs[1], outputs[0]), 0.03);
    // Rounding moves a few values to the other side of a ReLU.
    EXPECT_LT(RelativeDistance(gradients[1], gradients[0]), 0.2);
    rounded += RelativeDistance(gradients[1], gradients[0]) > 1e-4 ? 1 : 0;
  }
  EXPECT_GT(rounded, 25);
}

TEST_P(Bfloat16Test, KeptWeightsGiveTheSameBitsUntilTheWeightsChange) {
  const std::vector<LayerSpec> layers = {{LayerKind::kConv, 24, 3, 1}, {LayerKind::kRelu},
                                         {LayerKind::kConv, 20, 2, 1}, {LayerKind::kFlatten},
                                         {LayerKind::kLinear, 290},    {LayerKind::kRelu},
                                         {LayerKind::kLinear, 270}};
  Scenario scenario(1, Architecture({.shape = {8, 5, 6}}, layers, {{.outputs = 3}}), 19);
  const auto engine = cpu::MakeKernelEngine({.model = &scenario.model()}, kernels());
  const TrainerSpec spec{.rows = scenario.rows(), .loss = scenario.loss()};
  const auto used = engine->MakeTrainer(spec);
  const auto optimizer = engine->MakeOptimizer();
  for (int update = 0; update < 2; ++update) {
    const auto fresh = engine->MakeTrainer(spec);
    fresh->Submit(scenario.batch());
    for (int use = 0; use < 3; ++use) {
      used->Submit(scenario.batch());
      ASSERT_TRUE(std::ranges::equal(used->gradient(), fresh->gradient())) << update << ", " << use;
    }
    optimizer->Apply(fresh->gradient(), 0.01F);
  }
}

INSTANTIATE_TEST_SUITE_P(All, Bfloat16Test, testing::ValuesIn(RunnableTiles()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace hogpen
