#include "learner/improvement.h"

#include <gtest/gtest.h>

#include <functional>

#include "common/random.h"

namespace hogpen {
namespace {

constexpr int kSeeds = 100;
constexpr int kSlots = 8;

// The return of an episode, at some share of the run.
using Task = std::function<double(double share, Random& random)>;

// Of so many seeds, how many are found flat. The run is sampled 100 times.
int CountFlat(int episodes, const Task& task) {
  int flat = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    Random random(seed);
    Sample sample;
    History history(sample);
    for (int episode = 1; episode <= episodes; ++episode) {
      sample.seconds = 1.0 * episode / episodes;
      sample.totals.steps = sample.totals.episodes = episode;
      sample.totals.return_sum.Add(task(sample.seconds, random));
      if (episode % (episodes / 100) == 0) history.Add(sample, /*last=*/episode == episodes);
    }
    flat += FindFlatReturn(history, std::nullopt, kSlots).has_value() ? 1 : 0;
  }
  return flat;
}

double Noise(Random& random) { return random.Uniform(-1, 1); }

TEST(ImprovementTest, ChanceIsNoImprovement) {
  EXPECT_GE(CountFlat(2000, [](double, Random& random) { return Noise(random); }), 95);
  const Task rare_luck = [](double, Random& random) { return random.Below(2000) == 0 ? -8 : -15; };
  EXPECT_GE(CountFlat(20'000, rare_luck), 95);
  EXPECT_EQ(CountFlat(200, [](double, Random&) { return 0.1; }), kSeeds);
  EXPECT_EQ(CountFlat(200, [](double share, Random&) { return -share; }), kSeeds);
}

TEST(ImprovementTest, AGainCountsWheneverItComesAndWhateverTheOffset) {
  for (const Task& gain : std::initializer_list<Task>{
           [](double share, Random&) { return share; },
           [](double share, Random&) { return share > 0.02 ? 1 : 0; },
           [](double share, Random&) { return share > 0.85 ? 1 : 0; },
           [](double share, Random&) { return share > 0.3 && share < 0.6 ? 1 : 0; }}) {
    const Task task = [&](double share, Random& random) {
      return 1000 + gain(share, random) + Noise(random);
    };
    EXPECT_EQ(CountFlat(4000, task), 0);
  }
}

}  // namespace
}  // namespace hogpen
