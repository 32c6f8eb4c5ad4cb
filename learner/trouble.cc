#include "learner/trouble.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "actors/actor_plan.h"
#include "algorithms/formulas.h"
#include "algorithms/registry.h"
#include "learner/diagnosis.h"
#include "learner/improvement.h"

namespace hogpen {
namespace {

// docs/troubleshooting.md lists these limits.
constexpr double kLeastEntropyShare = 0.03;
constexpr double kLeastDeviation = 0.03;
constexpr double kMostKl = 0.1;
constexpr double kLeastExplained = 0.1;
constexpr int64_t kLongerThanHorizon = 3;
constexpr double kLateShare = 0.15;
constexpr int64_t kFewUpdates = 1000;
constexpr double kIdleModelShare = 0.2;
// With fewer, no statistic has had time to settle.
constexpr int64_t kUpdatesToJudge = 100;
constexpr int kQuarters = 4;
constexpr double kRounding = 1e-6;
constexpr double kNearlyAll = 0.9;
// Many a time limit is this long, so an episode that has lasted less may yet end.
constexpr int64_t kLongEpisode = 1000;
// A module that starts with less of a uniform choice's entropy has been trained before.
constexpr double kUntrainedEntropyShare = 0.5;

class Signs {
 public:
  Signs(const Plan& plan, const RunResult& result)
      : plan_(plan),
        learn_(plan.config.learn),
        result_(result),
        start_(result.history.samples().front().totals),
        steps_(result.end.totals.steps - start_.steps),
        updates_(result.end.totals.updates - start_.updates),
        slots_(EnvironmentShare(plan.actors).in_run) {}

  // Returns whether the return never improved, though it should have.
  bool CheckReturn() {
    if (result_.history.At(0.75).totals.updates - start_.updates < kUpdatesToJudge) return false;
    const std::optional<FlatReturn> flat = FindFlatReturn(result_.history, result_.eval, slots_);
    if (!flat || StartsTrained() || IsZeroSum(*flat) || LooksSolved(*flat)) return false;
    found_.push_back(fmt::format(
        "the return never improved by more than chance: training episodes had {:.4g} in the first "
        "quarter of the run and {:.4g} in the last; if rewards are rare, shape them or start some "
        "episodes near the goal, and otherwise run for longer or try another learn.learning_rate",
        flat->early, flat->late));
    return true;
  }

  // Returns whether the rewards could teach anything.
  bool CheckRewards(std::span<const ActorRecord> records) {
    const auto any = [&](Tally<bool> ActorRecord::* flag) {
      return std::ranges::any_of(records, [&](const auto& record) { return (record.*flag).get(); });
    };
    const bool rewarded = any(&ActorRecord::rewarded);
    // A resumed policy may have learned already never to fail.
    if (rewarded && (any(&ActorRecord::told_apart) || start_.steps > 0)) return true;
    found_.push_back(fmt::format(
        "{} in {} steps, so there was nothing to learn from; check the reward, shape it, or "
        "explore more with a higher {}",
        rewarded ? "every reward was the same and no episode terminated"
                 : "no reward was ever seen",
        steps_, AlgorithmOf(learn_).exploration));
    return false;
  }

  void CheckEpisodes() {
    if (result_.end.totals.episodes > start_.episodes) return;
    const int64_t each = steps_ / slots_;
    const std::optional<Evaluation>& eval = result_.eval;
    const bool one_has_ended = start_.episodes > 0 || (eval && eval->cut_short < eval->episodes);
    const int64_t longest = std::max(each, eval ? plan_.config.eval.max_steps : 0);
    found_.push_back(fmt::format(
        "no training episode ended in {} steps, which are {} for each environment; {}", steps_,
        each,
        one_has_ended || longest < kLongEpisode
            ? "run for longer"
            : "run for longer, or if its episodes never end, give the environment a TimeLimit"));
  }

  // A policy that looks too few steps ahead takes what it can get at once, and is then stuck.
  void CheckHorizon() {
    if (!result_.eval || updates_ < kUpdatesToJudge) return;
    const auto& [early, late] = result_.eval->rewards;
    if (late.steps < kLongerThanHorizon * early.steps || early.sum <= 0 ||
        std::abs(late.rate()) > kLateShare * early.rate())
      return;
    const double length = static_cast<double>(early.steps + late.steps) / result_.eval->episodes;
    found_.push_back(fmt::format(
        "the horizon looks too short: learn.gamma={:g} looks about {:.0f} steps ahead, and the "
        "policy earns {:.2g} a step for that long, but {:.2g} in the rest of its {:.0f} steps; if "
        "it could go on earning, try learn.gamma={:g}",
        learn_.gamma, 1 / (1 - learn_.gamma), early.rate(), late.rate(), length,
        1 - std::pow(10, -std::round(std::log10(length)) - 1)));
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
    double least = policy.continuous * (std::log(kLeastDeviation) +
                                        (std::log(2 * std::numbers::pi * std::numbers::e) / 2));
    least += kLeastEntropyShare * UniformEntropy();
    if (entropy.empty() || entropy.back() >= least) return;
    found_.push_back(
        fmt::format("the entropy is gone ({:.2g}), so the policy no longer explores; if the return "
                    "is still too "
                    "low, raise learn.entropy_weight from {:g}, or lower learn.learning_rate",
                    entropy.back(), *ValueIn(kEntropyWeight, learn_.hyperparameters)));
  }

  // Only for a run whose return never improved: a solved task's returns hardly vary, which leaves
  // nothing to explain.
  void CheckValues() {
    const std::vector<double> explained = ByQuarter("explained_variance");
    if (explained.empty() || std::ranges::max(explained) >= kLeastExplained) return;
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
        AlgorithmOf(learn_).proximal
            ? "raise learn.epochs or learn.minibatches, or lower learn.rollout"
            : "raise learn.minibatches, or use learn.algorithm=ppo, which trains on each step "
              "often"));
  }

  const std::vector<std::string>& found() const { return found_; }

 private:
  // Of the policy's discrete choices.
  double UniformEntropy() const {
    double entropy = 0;
    for (const int64_t size : plan_.environment->actions.choices()) entropy += std::log(size);
    return entropy;
  }

  // Such a launch may have had nothing left to gain.
  bool StartsTrained() const {
    const Config& config = plan_.config;
    if (start_.steps > 0 || config.weights) return true;
    if (!config.model || config.model->file.empty() || UniformEntropy() == 0) return false;
    const std::vector<double> entropy = ByQuarter("entropy");
    return !entropy.empty() && entropy.front() < kUntrainedEntropyShare * UniformEntropy();
  }

  double Score(const FlatReturn& flat) const {
    return result_.eval ? result_.eval->mean_return : flat.late;
  }

  // Where one agent wins what another loses, their mean says nothing.
  bool IsZeroSum(const FlatReturn& flat) const {
    return learn_.self_play.enabled ||
           (plan_.environment->agents() > 1 && std::abs(Score(flat)) < kRounding);
  }

  // Without a stated goal: the greedy policy pays nothing, or earns what training nearly always
  // did, and training has never seen better.
  bool LooksSolved(const FlatReturn& flat) const {
    const double score = Score(flat);
    const std::optional<double> goal = plan_.config.stop.mean_return ? plan_.config.stop.mean_return
                                                                     : plan_.environment->solved_at;
    if (goal) return score >= *goal;
    const bool never_paid = flat.highest == 0 && flat.early == 0 && flat.late == 0;
    const bool near = score == 0 || (score > 0 && flat.late >= kNearlyAll * score);
    return near && !never_paid && score >= flat.highest - (kRounding * score);
  }

  // The statistic's mean in each quarter of the launch that had an update.
  std::vector<double> ByQuarter(const std::string& name) const {
    const std::vector<std::string> names = plan_.Statistics();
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
  int64_t slots_;
  std::vector<std::string> found_;
};

}  // namespace

std::vector<std::string> FindTrouble(const Plan& plan, const RunResult& result,
                                     const Scoreboard& scoreboard) {
  const std::optional<double> goal = plan.config.stop.mean_return;
  if (goal && result.eval && result.eval->score >= *goal) return {};
  Signs signs(plan, result);
  const bool flat = signs.CheckReturn();
  signs.CheckEpisodes();
  if (signs.CheckRewards(scoreboard.records())) {
    signs.CheckHorizon();
    // Each of these is about rollouts, or about an entropy that no temperature steers.
    if (Replays(plan.config)) return signs.found();
    signs.CheckKl();
    signs.CheckEntropy();
    if (flat) signs.CheckValues();
    signs.CheckUpdates();
  }
  return signs.found();
}

}  // namespace hogpen
