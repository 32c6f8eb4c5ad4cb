#include "actors/rollout_trainer.h"

#include <numeric>
#include <utility>

namespace hogpen {

RolloutTrainer::RolloutTrainer(const ActorContext& context, const LossSpec& loss)
    : context_(context),
      settings_(context.config.learn),
      random_(context.Key(Purpose::kMinibatch)),
      returns_(settings_.envs * settings_.rollout),
      order_(returns_.size()),
      actions_(returns_.size() / settings_.minibatches),
      targets_(actions_.size()),
      advantages_(actions_.size()),
      trainer_(context.engine.MakeTrainer(
          {.rows = static_cast<int>(actions_.size()),
           .use = settings_.update == UpdateMode::kHogwild ? GradientUse::kApply
                                                           : GradientUse::kExport,
           .max_norm = static_cast<float>(settings_.max_grad_norm.value_or(0)),
           .loss = loss})),
      outbox_(context.exchange, context.index) {
  std::iota(order_.begin(), order_.end(), 0);
}

// std::shuffle's draws differ between standard libraries.
void RolloutTrainer::Shuffle() {
  for (int i = static_cast<int>(order_.size()) - 1; i > 0; --i) {
    std::swap(order_[i], order_[random_.Below(i + 1)]);
  }
}

Routine RolloutTrainer::Train(const Rollout& rollout, InputBuffer& observations,
                              GradientLabel label) {
  const Track track = context_.track();
  track.Switch(Activity::kBackward);
  LambdaReturns(rollout, settings_, returns_);
  const int updates = settings_.epochs * settings_.minibatches;
  for (int update = 0; update < updates && !context_.scoreboard.stopping(); ++update) {
    track.Switch(Activity::kBackward);
    const int minibatch = update % settings_.minibatches;
    if (minibatch == 0 && settings_.minibatches > 1) Shuffle();
    const auto rows = std::span(order_).subspan(minibatch * actions_.size(), actions_.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      actions_[i] = rollout.actions[rows[i]];
      targets_[i] = returns_[rows[i]];
      advantages_[i] = targets_[i] - rollout.values[rows[i]];
    }
    trainer_->Submit({.inputs = &observations,
                      .rows = rows,
                      .predicted = true,
                      .actions = actions_,
                      .targets = targets_,
                      .learning_rate = label.learning_rate,
                      .advantages = advantages_});
    co_yield *trainer_;
    context_.CountGradient(trainer_->result());

    if (settings_.update == UpdateMode::kHogwild) {
      context_.record().CountUpdate(context_.engine.model().updates() - 1 - label.acted_at);
      // The learner keeps the target network.
      if (settings_.target_every) context_.exchange.work().Ring();
      continue;
    }
    track.Switch(Activity::kWaiting);
    co_yield outbox_;
    track.Switch(Activity::kCopies);
    outbox_.Post(trainer_->gradient(), label);
    track.Switch(Activity::kWaiting);
    // The learner empties the mailboxes when the round is over, and changes nothing until the next.
    if (settings_.update == UpdateMode::kLockstep) co_yield outbox_;
  }
}

}  // namespace hogpen
