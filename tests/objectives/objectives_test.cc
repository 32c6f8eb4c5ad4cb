#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "algorithms/policy.h"
#include "common/random.h"
#include "engines/cpu/formula_runner.h"
#include "objectives/distribution.h"
#include "objectives/moments.h"
#include "objectives/returns.h"
#include "objectives/scaling.h"

namespace hogpen {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

constexpr int kDraws = 200'000;

// The term's values for so many rows, all with the same outputs and mask, and with fresh noise.
std::vector<float> Evaluate(const Term& term, const std::vector<float>& outputs,
                            const std::vector<uint8_t>& mask = {}, int rows = 1) {
  cpu::FormulaRunner runner(Formula({{{"result", ColumnType::kFloat32, term.width()}, term}}),
                            rows);
  std::vector<float> results(static_cast<size_t>(rows) * term.width());
  const std::vector<int32_t> same(rows);
  runner.Bind(kOutputBuffer, outputs.data(), 0);
  runner.Bind("mask", mask.data(), same.data());
  runner.Bind("result", results.data());
  Random random(2);
  for (int row = 0; row < rows; ++row) runner.DrawNoise(row, random);
  runner.Run(rows);
  return results;
}

std::array<double, 4> Frequencies(const Term& choice, const std::vector<float>& outputs,
                                  const std::vector<uint8_t>& mask = {}) {
  std::array<double, 4> counts{};
  for (const float drawn : Evaluate(choice, outputs, mask, kDraws))
    counts.at(static_cast<size_t>(drawn)) += 1.0 / kDraws;
  return counts;
}

auto About(double chance) { return DoubleNear(chance, chance == 0 ? 0 : 0.005); }

Categorical OfFour(bool masked) {
  return {Term::Outputs(0, 4), MaskOf({"mask", ColumnType::kUint8, masked ? 4 : 0})};
}

TEST(CategoricalTest, DrawsFollowTheSoftmaxOfWhatIsLegal) {
  const std::vector logits = {500 + std::log(0.1F), -INFINITY, 500 + std::log(0.6F),
                              500 + std::log(0.3F)};
  const std::vector<uint8_t> mask = {1, 1, 0, 1};
  const Categorical free = OfFour(false);
  const Categorical masked = OfFour(true);
  const Term uniform = Term::Read(kUniformBuffer, {0});
  EXPECT_THAT(Frequencies(free.Sample(uniform), logits),
              ElementsAre(About(0.1), About(0), About(0.6), About(0.3)));
  EXPECT_THAT(Frequencies(masked.Sample(uniform), logits, mask),
              ElementsAre(About(0.25), About(0), About(0), About(0.75)));
  EXPECT_NEAR(Evaluate(masked.LogProbability(3), logits, mask)[0], std::log(0.75), 1e-4);
  EXPECT_NEAR(Evaluate(masked.Entropy(), logits, mask)[0],
              -(0.25 * std::log(0.25)) - (0.75 * std::log(0.75)), 1e-4);
  EXPECT_THAT(Evaluate(free.Mode(), logits), ElementsAre(2));
  EXPECT_THAT(Evaluate(masked.Mode(), logits, mask), ElementsAre(3));
}

TEST(CategoricalTest, TheModeIsTheFirstLegalOneOfTheLargest) {
  EXPECT_THAT(Evaluate(OfFour(false).Mode(), {0, 2, 2, 1}), ElementsAre(1));
  EXPECT_THAT(Evaluate(OfFour(true).Mode(), std::vector(4, -INFINITY), {0, 0, 1, 1}),
              ElementsAre(2));
}

TEST(CategoricalTest, EpsilonIsTheChanceOfAnyLegalAction) {
  const std::vector<float> values = {0, 2, 1, -1};
  EXPECT_THAT(Frequencies(OfFour(false).EpsilonGreedy(0.4), values),
              ElementsAre(About(0.1), About(0.7), About(0.1), About(0.1)));
  EXPECT_THAT(Frequencies(OfFour(true).EpsilonGreedy(0.4), values, {0, 0, 1, 1}),
              ElementsAre(About(0), About(0), About(0.8), About(0.2)));
}

TEST(DistributionTest, ALogitOfMinusInfinityHasNoEntropyAndNoGradient) {
  Distribution shape;
  shape.SetChoices(std::array<int64_t, 1>{3});
  const Policy policy(shape);
  const Term log_probability = policy.LogProbability({.choices = {2}});
  const std::array outputs = {1.0F, -INFINITY, 1.0F, 0.0F};
  std::array<float, 4> gradient{};
  std::array<float, 4> figures{};
  cpu::FormulaRunner runner(
      Formula((-2 * log_probability) - policy.Entropy(),
              {{"entropy", policy.Entropy()}, {"log_probability", log_probability}}),
      1);
  runner.Bind(kOutputBuffer, outputs.data(), 0);
  runner.Bind(kGradientBuffer, gradient.data(), 0);
  runner.Bind(kFigureBuffer, figures.data(), 0);
  runner.Run(1);
  EXPECT_FLOAT_EQ(figures[1], std::log(2.0F));
  EXPECT_FLOAT_EQ(figures[2], -std::log(2.0F));
  EXPECT_THAT(gradient, testing::Pointwise(testing::FloatNear(1e-6), std::array{1, 0, -1, 0}));
}

TEST(DistributionTest, ContinuousDrawsHaveTheirMeanAndDeviation) {
  const std::vector<float> samples =
      Evaluate(Policy({.continuous = 2}).Sample().sample,
               {3.0F, -1.0F, 99.0F, std::log(0.5F), std::log(2.0F)}, {}, kDraws);
  MomentsBuilder draws(2);
  for (size_t i = 0; i < samples.size(); i += 2) draws.Add<float>(std::span(samples).subspan(i, 2));
  const Moments moments = draws.Take();
  EXPECT_THAT(moments.means, ElementsAre(DoubleNear(3, 0.02), DoubleNear(-1, 0.02)));
  EXPECT_NEAR(moments.Deviation(0), 0.5, 0.01);
  EXPECT_NEAR(moments.Deviation(1), 2, 0.02);
}

// Its choices have the chances (1/4, 3/4), (1/2, 1/2) and (1/6, 2/6, 3/6). The Gaussian has mean 3
// and deviation 1/2.
TEST(DistributionTest, TheLogProbabilitiesAndEntropiesOfItsPartsAddUp) {
  Distribution shape{.continuous = 1};
  shape.SetChoices(std::array<int64_t, 3>{2, 2, 3});
  const Policy policy(shape);
  const std::vector<float> outputs = {
      0, std::log(3.0F), 5, 5, 0, std::log(2.0F), std::log(3.0F), 3, 99, std::log(0.5F)};
  Policy::Action action = policy.Mode();
  action.sample = 4;
  const double log_peak = -std::log(0.5 * std::sqrt(2 * std::numbers::pi));
  EXPECT_NEAR(Evaluate(policy.LogProbability(action), outputs)[0],
              std::log(0.75 * 0.5 * 0.5) + log_peak - 2, 1e-5);
  double entropy = 0.5 - log_peak;
  for (const double chance : {0.25, 0.75, 0.5, 0.5, 1 / 6.0, 2 / 6.0, 0.5})
    entropy -= chance * std::log(chance);
  EXPECT_NEAR(Evaluate(policy.Entropy(), outputs)[0], entropy, 1e-5);
}

// By the paper's sum: v = V + the sum over k of gamma^k * (c of the k steps before) * rho * error,
// where c is lambda * rho. The errors here are 0, 4 and -2.
TEST(ReturnsTest, ImportanceWeightsGiveTheTargetsOfVTrace) {
  const std::array<float, 3> rewards = {1, 4, 2};
  const std::array<float, 3> values = {2, 2, 4};
  const std::array<float, 3> next_values = {2, 4, 100};
  const std::array endings = {Ending::kNone, Ending::kNone, Ending::kTerminated};
  const std::array<float, 3> weights = {0.5, 1, 0.25};
  std::array<float, 3> targets{};
  std::array<float, 3> advantages{};
  LambdaReturns({.gamma = 0.5, .lambda = 0.5},
                {.steps = 3,
                 .envs = 1,
                 .rewards = rewards.data(),
                 .endings = endings.data(),
                 .values = values.data(),
                 .next_values = next_values.data(),
                 .weights = weights.data(),
                 .targets = targets.data(),
                 .advantages = advantages.data()},
                0);
  EXPECT_THAT(targets, ElementsAre(2 + (0.5 * 0.25 * 4) + (0.25 * 0.25 * 0.5 * 0.25 * -2),
                                   2 + 4 + (0.5 * 0.5 * 0.25 * -2), 4 + (0.25 * -2)));
  EXPECT_THAT(advantages, ElementsAre(0.96875, 3.875, -2));
}

TEST(RewardStatisticsTest, AReplayedRewardKeepsTheLowerOfTwoLimits) {
  const auto limit = [](float given) {
    ReturnRule rule{.reward_clip = given};
    RewardStatistics{.peak = 30, .kind = RewardSample::kBinned}.Apply(rule);
    return rule.reward_clip;
  };
  EXPECT_EQ(limit(1), 1);
  EXPECT_EQ(limit(INFINITY), 60);
}

TEST(MomentsTest, PartsMergeIntoTheMomentsOfTheWholeBesideALargeMean) {
  MomentsBuilder builder(1);
  Moments whole(1);
  for (const std::vector<double>& part : {std::vector{1e9 + 2, 1e9 + 4, 1e9 + 4},
                                          {},
                                          {1e9 + 4, 1e9 + 5, 1e9 + 5, 1e9 + 7, 1e9 + 9}}) {
    if (!part.empty()) builder.Add<double>(part);
    whole.Merge(builder.Take());
  }
  EXPECT_EQ(whole.count, 8);
  EXPECT_EQ(whole.peak, 1e9 + 9);
  EXPECT_DOUBLE_EQ(whole.means[0], 1e9 + 5);
  EXPECT_NEAR(whole.Deviation(0), 2, 1e-6);
}

}  // namespace

}  // namespace hogpen
