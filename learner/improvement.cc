#include "learner/improvement.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace hogpen {
namespace {

constexpr double kLeastEpisodes = 5;  // In the first quarter, and in the last.
constexpr size_t kLeastStretches = 6;
// The first episodes to end are the shortest, so their mean is not the policy's.
constexpr double kSettlingEpisodesPerSlot = 4;
// A gain is clear from so many standard errors on. Few stretches give a poor estimate of that
// error, so kDoubt over their number is added, much as Student's t adds.
constexpr double kStandardErrors = 3;
constexpr double kDoubt = 6;
constexpr double kRelativeRounding = 1e-6;

// The episodes that ended between two samples.
struct Stretch {
  double episodes = 0;
  double mean = 0;
};

Stretch Between(const Sample& from, const Sample& to) {
  return {static_cast<double>(to.totals.episodes - from.totals.episodes),
          Interval(from, to).mean_return.value_or(0)};
}

// Of one episode's return. It comes from how far each stretch lies from the middle of its two
// neighbours, which a steady trend does not affect.
double EstimateVariance(const std::vector<Stretch>& stretches) {
  double sum = 0;
  double episodes = 0;
  for (size_t i = 1; i + 1 < stretches.size(); ++i) {
    const Stretch& before = stretches[i - 1];
    const Stretch& own = stretches[i];
    const Stretch& after = stretches[i + 1];
    const double distance = own.mean - std::midpoint(before.mean, after.mean);
    const double factor = (1 / own.episodes) + (0.25 / before.episodes) + (0.25 / after.episodes);
    sum += own.episodes * distance * distance / factor;
    episodes += own.episodes;
  }
  return sum / episodes;
}

}  // namespace

std::optional<FlatReturn> FindFlatReturn(const History& history,
                                         const std::optional<Evaluation>& final, int64_t slots) {
  const std::vector<Sample>& samples = history.samples();
  std::vector<Stretch> stretches;
  for (size_t i = 1; i < samples.size(); ++i) {
    const Stretch stretch = Between(samples[i - 1], samples[i]);
    if (stretch.episodes > 0) stretches.push_back(stretch);
  }
  const Stretch early = Between(samples.front(), history.At(0.25));
  const Stretch late = Between(history.At(0.75), history.At(1));
  if (stretches.size() < kLeastStretches ||
      std::min(early.episodes, late.episodes) < kLeastEpisodes)
    return std::nullopt;

  // An easy task is solved long before the first quarter ends, so shorter starts count too.
  std::vector<Stretch> starts = {early};
  double wanted = std::max(kLeastEpisodes, kSettlingEpisodesPerSlot * static_cast<double>(slots));
  for (const Sample& sample : samples) {
    const Stretch start = Between(samples.front(), sample);
    if (start.episodes < wanted || start.episodes >= early.episodes) continue;
    starts.push_back(start);
    wanted = 4 * start.episodes;
  }
  std::vector<Stretch> ends = {Between(history.At(0.25), history.At(0.5)),
                               Between(history.At(0.5), history.At(0.75)), late};
  if (final) ends.push_back({static_cast<double>(final->episodes), final->mean_return});

  const double variance = EstimateVariance(stretches);
  const double errors = kStandardErrors + (kDoubt / static_cast<double>(stretches.size()));
  for (const Stretch& start : starts) {
    for (const Stretch& end : ends) {
      if (end.episodes == 0) continue;
      const double error = std::sqrt(variance * ((1 / start.episodes) + (1 / end.episodes)));
      if (end.mean - start.mean >
          std::max(errors * error, kRelativeRounding * std::abs(start.mean)))
        return std::nullopt;
    }
  }
  return FlatReturn{early.mean, late.mean, std::ranges::max(stretches, {}, &Stretch::mean).mean};
}

}  // namespace hogpen
