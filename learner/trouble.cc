#include "learner/trouble.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "learner/diagnosis.h"

namespace hogpen {
namespace {

// docs/troubleshooting.md lists these limits.
constexpr double kLeastEntropyShare = 0.03;
constexpr double kLeastDeviation = 0.03;
constexpr double kMostKl = 0.1;
constexpr double kLeastExplained = 0.1;
constexpr int64_t kFewUpdates = 1000;
constexpr double kIdleModelShare = 0.2;
// With fewer, no statistic has had time to settle.
constexpr int64_t kUpdatesToJudge = 100;
constexpr int kQuarters = 4;

class Signs {
 public:
  Signs(const Plan& plan, const RunResult& result)
      : plan_(plan),
        learn_(plan.config.learn),
        result_(result),
        start_(result.history.samples().front().totals),
        steps_(result.end.totals.steps - start_.steps),
        updates_(result.end.totals.updates - start_.updates) {}

  // Returns whether the rewards could teach anything.
  bool CheckRewards(std::span<const ActorRecord> records) {
    const auto any = [&](Tally<bool> ActorRecord::* flag) {
      return std::ranges::any_of(records, [&](const auto& record) { return (record.*flag).get(); });
    };
    const bool rewarded = any(&ActorRecord::rewarded);
    if (rewarded && any(&ActorRecord::told_apart)) return true;
    found_.push_back(fmt::format(
        "{} in {} steps, so there was nothing to learn from; check the reward, shape it, or "
        "explore more with a higher {}",
        rewarded ? "every reward was the same and no episode terminated"
                 : "no reward was ever seen",
        steps_,
        learn_.learns_action_values()
            ? "learn.epsilon.end"
            : (learn_.replays() ? "learn.target_entropy" : "learn.entropy_weight")));
    return false;
  }

  void CheckEpisodes() {
    if (result_.end.totals.episodes > start_.episodes) return;
    found_.push_back(
        fmt::format("no training episode ended in {} steps; run for longer, or give the "
                    "environment a TimeLimit",
                    steps_));
  }

  void CheckKl() {
    const std::vector<double> kl = ByQuarter("approx_kl");
    if (kl.empty() || std::ranges::max(kl) <= kMostKl) return;
    found_.push_back(
        fmt::format("updates move the policy too far: approx_kl reached {:.2g}, where under 0.05 "
                    "is usual; lower "
                    "learn.learning_rate from {:g}, or set learn.target_kl=0.03",
                    std::ranges::max(kl), learn_.learning_rate));
  }

  void CheckEntropy() {
    const std::vector<double> entropy = ByQuarter("entropy");
    const Distribution& policy = plan_.task->Interface()->actions.distribution();
    double least =
        policy.continuous * (std::log(kLeastDeviation) + 0.5 + Distribution::kHalfLogTwoPi);
    for (const int64_t size : plan_.environment->actions.choices())
      least += kLeastEntropyShare * std::log(size);
    if (entropy.empty() || entropy.back() >= least) return;
    found_.push_back(
        fmt::format("the entropy is gone ({:.2g}), so the policy no longer explores; if the return "
                    "is still too "
                    "low, raise learn.entropy_weight from {:g}, or lower learn.learning_rate",
                    entropy.back(), learn_.entropy_weight));
  }

  // Once a task is solved its returns hardly vary, so only the best quarter counts.
  void CheckValues() {
    const std::vector<double> explained = ByQuarter("explained_variance");
    if (updates_ < kUpdatesToJudge || explained.empty() ||
        std::ranges::max(explained) >= kLeastExplained) {
      return;
    }
    found_.push_back(fmt::format(
        "the value function explains nothing: explained_variance stayed under {:g}; unless the "
        "rewards are mostly chance, try another learn.learning_rate, a lower learn.gamma{}",
        kLeastExplained,
        learn_.normalize.observations == true ? "" : ", or learn.normalize.observations=true"));
  }

  void CheckUpdates() {
    const double share = ModelShare(result_.time.actors);
    if (updates_ == 0 || updates_ >= kFewUpdates || share >= kIdleModelShare) return;
    found_.push_back(fmt::format(
        "this launch had only {} updates, and the model idled for {:.0f}% of the time; more of "
        "them "
        "would cost little: {}",
        updates_, 100 * (1 - share),
        learn_.algorithm == AlgorithmKind::kPpo
            ? "raise learn.epochs or learn.minibatches, or lower learn.rollout"
            : "raise learn.minibatches, or use learn.algorithm=ppo, which trains on each step "
              "often"));
  }

  const std::vector<std::string>& found() const { return found_; }

 private:
  // The statistic's mean in each quarter of the launch that had an update.
  std::vector<double> ByQuarter(const std::string& name) const {
    const std::vector<std::string> names = plan_.task->Statistics();
    const auto place = std::ranges::find(names, name);
    std::vector<double> means;
    for (int quarter = 0; place != names.end() && quarter < kQuarters; ++quarter) {
      const Interval interval(result_.history.At(1.0 * quarter / kQuarters),
                              result_.history.At((quarter + 1.0) / kQuarters));
      if (interval.statistics) means.push_back(interval.statistics->at(place - names.begin()));
    }
    return means;
  }

  const Plan& plan_;
  const LearnSettings& learn_;
  const RunResult& result_;
  const Totals& start_;
  int64_t steps_;
  int64_t updates_;
  std::vector<std::string> found_;
};

}  // namespace

std::vector<std::string> FindTrouble(const Plan& plan, const RunResult& result,
                                     const Scoreboard& scoreboard) {
  const std::optional<double> goal = plan.config.stop.mean_return;
  if (goal && result.eval && result.eval->mean_return >= *goal) return {};
  Signs signs(plan, result);
  signs.CheckEpisodes();
  if (signs.CheckRewards(scoreboard.records())) {
    // Each of these is about rollouts, or about an entropy that no temperature steers.
    if (plan.config.learn.replays()) return signs.found();
    signs.CheckKl();
    signs.CheckEntropy();
    signs.CheckValues();
    signs.CheckUpdates();
  }
  return signs.found();
}

}  // namespace hogpen
