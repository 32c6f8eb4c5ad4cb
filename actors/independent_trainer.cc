#include "actors/independent_trainer.h"

#include <algorithm>
#include <numeric>

#include "actors/gradient_exchange.h"
#include "algorithms/schedules.h"

namespace hogpen {
namespace {

class IndependentTrainer : public RolloutTrainer {
 public:
  IndependentTrainer(const ActorContext& context, const Algorithm& algorithm, UpdateMode mode)
      : RolloutTrainer(context, algorithm,
                       EnvironmentShare(context.config, context.index, context.group).count,
                       mode == UpdateMode::kHogwild ? GradientUse::kApply : GradientUse::kExport,
                       static_cast<float>(context.config.learn.max_grad_norm.value_or(0))),
        mode_(mode),
        random_(context.Key(Purpose::kMinibatch)),
        order_(int64_t{share_.count} * settings_.rollout / sequence_),
        outbox_(context.exchange, context.index) {
    std::iota(order_.begin(), order_.end(), 0);
    // Under lockstep the weights are still from a rollout's start until its first update.
    if (algorithm.CorrectsLag() && mode != UpdateMode::kLockstep) {
      current_ = context.engine.MakePredictor({.max_rows = share_.most});
    }
  }

  Routine BeginRollout(int64_t taken) override {
    turn_ = Turn(context_, Claim(taken), share_.count, 0);
    return {};
  }

  Routine Sum(std::span<double> /*values*/) override { return {}; }

  Predictor* IfLagging(const Rollout& rollout) override {
    return context_.engine.model().updates() != rollout.acted_at ? current_.get() : nullptr;
  }

  bool cancelled() const override { return context_.scoreboard.stopping(); }

 private:
  Routine Update(const Rollout& rollout, int /*epoch*/, int minibatch,
                 const Objective& objective) override {
    if (minibatch == 0 && settings_.minibatches > 1)
      Shuffle(order_.data(), static_cast<int>(order_.size()), 1, random_);
    const auto start = [&](size_t part) { return part * order_.size() / settings_.minibatches; };
    rows_.clear();
    for (size_t i = start(minibatch); i < start(minibatch + 1); ++i) {
      const int env = sequence_ == 1 ? 0 : order_[i] % rollout.envs;
      const int first = ((order_[i] - env) * sequence_) + env;
      for (int t = 0; t < sequence_; ++t) rows_.push_back(first + (t * rollout.envs));
      DropIfPending(rollout, rows_);
    }
    if (rows_.empty()) {
      // A round waits for every actor's gradient, and this one is all but nothing.
      if (mode_ != UpdateMode::kLockstep) co_return;
      for (int t = 0; t < sequence_; ++t) rows_.push_back(t * rollout.envs);
    }
    co_yield Submit(rollout, rows_, objective);
    CountGradient(rollout);
    RecordStatistics();

    if (mode_ == UpdateMode::kHogwild) {
      context_.record().CountUpdate(context_.engine.model().updates() - 1 - rollout.acted_at);
      // The learner keeps the target network.
      if (settings_.target_period()) context_.exchange.work().Ring();
      co_return;
    }
    track_.Switch(Activity::kWaiting);
    co_yield outbox_;
    track_.Switch(Activity::kCopies);
    outbox_.Post(trainer_->gradient(),
                 {LearningRateAt(settings_, rollout.run_step), rollout.acted_at});
    track_.Switch(Activity::kWaiting);
    // The learner empties the mailboxes when the round is over, and changes nothing until the next.
    if (mode_ == UpdateMode::kLockstep) co_yield outbox_;
  }

  // Under lockstep the steps are dealt out in turn, since schedules must not depend on timing.
  int64_t Claim(int64_t taken) {
    if (mode_ != UpdateMode::kLockstep) {
      // What slots that sat out have left of the last claim is still this actor's.
      const auto wanted = static_cast<int>(std::ssize(order_) * sequence_);
      const int64_t spare = granted_ - taken;
      const int64_t next = context_.scoreboard.Claim(wanted - spare);
      const int fresh = context_.Allowed(next, static_cast<int>(wanted - spare));
      granted_ = spare + fresh;
      const std::optional<int64_t> end = context_.config.stop.steps;
      return (end ? std::min(next, context_.scoreboard.ShareOf(*end)) : next) - spare;
    }
    const int64_t before = (context_.record().rounds.get() * share_.in_rank) + share_.first_in_rank;
    context_.record().rounds.Add(1);
    return context_.scoreboard.first_step() + (before * settings_.rollout);
  }

  UpdateMode mode_;
  int64_t granted_ = 0;  // The steps that the last turn could take.
  Random random_;
  std::vector<int32_t> order_;  // Of the sequences, which are numbered as rows are.
  std::vector<int32_t> rows_;
  GradientExchange::Outbox outbox_;
  std::unique_ptr<Predictor> current_;  // Null unless lag is corrected for.
};

}  // namespace

std::unique_ptr<RolloutTrainer> MakeIndependentTrainer(const ActorContext& context,
                                                       const Algorithm& algorithm) {
  return std::make_unique<IndependentTrainer>(context, algorithm, context.config.learn.update);
}

}  // namespace hogpen
