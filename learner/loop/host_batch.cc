#include "learner/loop/host_batch.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "learner/loop/host_feeder.h"
#include "learner/loop/source.h"
#include "learner/loop/whole_steps.h"
#include "learner/reducers/reducer.h"

namespace hogpen {
namespace {

class HostBatch : public Batch {
 public:
  HostBatch(const ActorContext& context, const ModelInterface& interface)
      : context_(context),
        plan_(*context.loop),
        track_(context.track()),
        normalizers_(context, interface.observations),
        reducer_(plan_.update == UpdateMode::kSync ? MakeSyncReducer(context)
                                                   : MakeIndependentReducer(context)),
        source_(plan_.replay ? MakeReplaySource(context, *reducer_, normalizers_)
                             : MakeRolloutSource(context, *reducer_)),
        rate_factor_(context.engine.model().rate_factor()) {
    if (context.share().count > 0) feeder_.emplace(context, normalizers_);
    for (int i = 0; i < (plan_.overlap ? 2 : 1); ++i)
      rollouts_.emplace_back(context, context.share().count);
    if (plan_.program.reward_rows) rewarder_.emplace(context, context.share().count);
    if (source_->rows() == 0) return;
    trainer_ = reducer_->MakeTrainer(
        {.rows = source_->rows(),
         .loss = &plan_.program.loss,
         .sequence = plan_.batch.sequence,
         .prioritizes = plan_.batch.replay && plan_.batch.replay->priority > 0});
  }

  Feeder* feeder() override { return feeder_ ? &*feeder_ : nullptr; }

  Routine Begin(Iteration& iteration, int64_t taken) override {
    co_yield reducer_->Begin(iteration, taken);
    Rollout& rollout = rollouts_[filled_];
    rollout.first = iteration.first;
    rollout.acted_at = context_.engine.model().updates();
    if (feeder_) feeder_->Fill(rollout);
    // A replacement of another actor starts from this too.
    if (plan_.update == UpdateMode::kSync) rate_factor_ = context_.engine.model().rate_factor();
  }

  Routine Learn(const Iteration& iteration) override {
    if (!iteration.whole && !plan_.replay) co_return;
    Rollout& rollout = rollouts_[filled_];
    track_.Switch(Activity::kBackward);
    if (rewarder_) co_yield rewarder_->Apply(rollout);
    if (normalizers_.any() || plan_.replay) {
      normalizers_.Publish(rollout);
      co_yield reducer_->Sum({});  // So that all of the batch has been published, and stored.
      normalizers_.Refresh(rollout);
    }
    if (!plan_.overlap) {
      co_yield Train(rollout);
      co_return;
    }
    co_yield training_;
    training_ = Train(rollout);
    filled_ = 1 - filled_;
  }

  void Tend() override {
    if (training_.done()) return;
    training_.Ready();  // Moves it on, if it can move.
    track_.Switch(Activity::kEnvironment);
  }

  Routine Finish() override {
    if (!training_.done()) track_.Switch(Activity::kBackward);
    co_yield training_;
  }

 private:
  Routine Train(const Rollout& rollout) {
    if (reducer_->cancelled()) co_return;
    co_yield source_->Prepare(rollout);
    const BatchPlan& batch = plan_.batch;
    for (int epoch = 0; epoch < source_->epochs() && !reducer_->cancelled(); ++epoch) {
      TrainingResult mean;
      for (int i = 0; trainer_ && i < batch.minibatches && !reducer_->cancelled(); ++i) {
        Gradient gradient;
        co_yield Update(epoch, i, gradient);
        mean.Add(gradient.result, 1 / static_cast<float>(batch.minibatches));
      }
      std::array<double, 2> figures = {mean.loss, mean.statistics.at(batch.kl.statistic)};
      if (plan_.gathers && !plan_.replay) co_yield reducer_->Sum(figures);
      if (reducer_->cancelled()) break;
      if (!trainer_) {
        // As when they are split, each actor counts the gradients that its rows were in.
        context_.record().gradients.Add(batch.minibatches);
        context_.record().loss_sum.Add(figures[0] * batch.minibatches);
      }
      const auto kl = static_cast<float>(figures[1]);
      rate_factor_ = batch.kl.Adapt(rate_factor_, kl);
      if (batch.kl.desired > 0 && context_.index == 0)
        context_.engine.model().SetRateFactor(rate_factor_);
      if (batch.kl.Stops(kl)) break;
    }
    // Where nothing holds the actors for the learner to renew its copies of the weights.
    if (!plan_.pauses && (plan_.copy_target_every() || plan_.self_play))
      context_.exchange.work().Ring();
  }

  Routine Update(int epoch, int index, Gradient& gradient) {
    track_.Switch(Activity::kBackward);
    Minibatch next;
    co_yield source_->Next(epoch, index, next);
    if (reducer_->cancelled()) co_return;
    TrainingBatch& batch = next.batch;
    batch.rates.learning_rate *= rate_factor_;
    gradient = {.rows = static_cast<int>(std::ranges::count_if(batch.rows, Counts)),
                .rates = batch.rates,
                .acted_at = next.acted_at};
    if (gradient.rows > 0) {
      trainer_->Submit(batch);
      co_yield *trainer_;
      gradient.result = trainer_->result();
      gradient.values = trainer_->gradient();
      if (!IsFinite(gradient.result)) source_->Blame();
      context_.CountGradient(gradient.result);
    }
    co_yield source_->Trained(*trainer_);
    co_yield reducer_->Reduce(gradient);
    if (gradient.reported)
      context_.Report(gradient.result, 1, source_->explained_variance(),
                      gradient.rates.learning_rate);
  }

  ActorContext context_;
  const LoopPlan& plan_;
  Track track_;
  RunningNormalizers normalizers_;
  std::optional<HostFeeder> feeder_;  // An actor without environments only trains.
  std::deque<Rollout> rollouts_;      // With overlap, one is filled while the other is trained on.
  int filled_ = 0;
  std::optional<Rewarder> rewarder_;
  std::unique_ptr<Reducer> reducer_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<Trainer> trainer_;  // Null if another actor computes all gradients.
  float rate_factor_;                 // As in SharedModel, which has the first actor's.
  Routine training_;                  // With overlap.
};

}  // namespace

std::unique_ptr<Batch> MakeHostBatch(const ActorContext& context, const ModelInterface& interface) {
  return std::make_unique<HostBatch>(context, interface);
}

}  // namespace hogpen
