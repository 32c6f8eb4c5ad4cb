#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <vector>

#include "common/random.h"
#include "objectives/distribution.h"
#include "objectives/moments.h"
#include "objectives/returns.h"

namespace hogpen {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

constexpr int kDraws = 200'000;

template <typename Draw>
std::array<double, 4> Frequencies(const Draw& draw) {
  Random random(2);
  std::array<double, 4> counts{};
  for (int i = 0; i < kDraws; ++i) counts.at(draw(random)) += 1.0 / kDraws;
  return counts;
}

auto About(double chance) { return DoubleNear(chance, chance == 0 ? 0 : 0.005); }

TEST(CategoricalTest, DrawsFollowTheSoftmaxOfWhatIsLegal) {
  const std::array logits = {500 + std::log(0.1F), -INFINITY, 500 + std::log(0.6F),
                             500 + std::log(0.3F)};
  const std::array<uint8_t, 4> mask = {1, 1, 0, 1};
  std::array<float, 4> scratch{};
  const Categorical free{logits.data(), nullptr, 4};
  const Categorical masked{logits.data(), mask.data(), 4};
  EXPECT_THAT(Frequencies([&](Random& random) { return free.Sample(random, scratch.data()); }),
              ElementsAre(About(0.1), About(0), About(0.6), About(0.3)));
  EXPECT_THAT(Frequencies([&](Random& random) { return masked.Sample(random, scratch.data()); }),
              ElementsAre(About(0.25), About(0), About(0), About(0.75)));
  EXPECT_NEAR(masked.LogProbability(3), std::log(0.75), 1e-4);
  EXPECT_EQ(free.Mode(), 2);
  EXPECT_EQ(masked.Mode(), 3);
}

TEST(CategoricalTest, EpsilonIsTheChanceOfAnyLegalAction) {
  const std::array<float, 4> values = {0, 2, 1, -1};
  const std::array<uint8_t, 4> mask = {0, 0, 1, 1};
  const auto explore = [&](const uint8_t* legal) {
    return Frequencies([&](Random& random) {
      return Categorical{values.data(), legal, 4}.EpsilonGreedy(0.4F, random);
    });
  };
  EXPECT_THAT(explore(nullptr), ElementsAre(About(0.1), About(0.7), About(0.1), About(0.1)));
  EXPECT_THAT(explore(mask.data()), ElementsAre(About(0), About(0), About(0.8), About(0.2)));
}

TEST(DistributionTest, ALogitOfMinusInfinityHasNoEntropyAndNoGradient) {
  Distribution policy;
  policy.SetChoices(std::array<int64_t, 1>{3}.data(), 1);
  const std::array outputs = {1.0F, -INFINITY, 1.0F, 0.0F};
  const int32_t choice = 2;
  std::array<float, 4> gradient{};
  const PolicyTerms terms =
      policy.Differentiate(outputs.data(), {&choice}, {2, 1}, 1, gradient.data());
  EXPECT_FLOAT_EQ(terms.entropy, std::log(2.0F));
  EXPECT_FLOAT_EQ(terms.log_probability, -std::log(2.0F));
  EXPECT_THAT(gradient, testing::Pointwise(testing::FloatNear(1e-6), std::array{1, 0, -1, 0}));
}

TEST(DistributionTest, ContinuousDrawsHaveTheirMeanAndDeviation) {
  const Distribution policy{.continuous = 2};
  const std::array outputs = {3.0F, -1.0F, 99.0F, std::log(0.5F), std::log(2.0F)};
  Random random(1);
  MomentsBuilder draws(2);
  for (int i = 0; i < kDraws; ++i) {
    std::array<float, 2> sample{};
    policy.Sample(outputs.data(), nullptr, random, nullptr, nullptr, sample.data());
    draws.Add<float>(sample);
  }
  const Moments moments = draws.Take();
  EXPECT_THAT(moments.means, ElementsAre(DoubleNear(3, 0.02), DoubleNear(-1, 0.02)));
  EXPECT_NEAR(moments.Deviation(0), 0.5, 0.01);
  EXPECT_NEAR(moments.Deviation(1), 2, 0.02);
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
                {3, 1, rewards.data(), endings.data(), values.data(), next_values.data(),
                 weights.data(), targets.data(), advantages.data()},
                0);
  EXPECT_THAT(targets, ElementsAre(2 + (0.5 * 0.25 * 4) + (0.25 * 0.25 * 0.5 * 0.25 * -2),
                                   2 + 4 + (0.5 * 0.5 * 0.25 * -2), 4 + (0.25 * -2)));
  EXPECT_THAT(advantages, ElementsAre(0.96875, 3.875, -2));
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
