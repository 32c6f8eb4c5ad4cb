// The first actor draws from the replay, once all have stored their steps.
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "actors/collection/paced_replay.h"
#include "engines/replay/draw_memory.h"
#include "learner/loop/huge_values.h"
#include "learner/loop/source.h"

namespace hogpen {
namespace {

class ReplaySource : public Source {
 public:
  ReplaySource(const ActorContext& context, const RunningNormalizers& normalizers)
      : context_(context),
        plan_(*context.loop),
        normalizers_(normalizers),
        drawn_(ReplayColumnsOf(plan_.program), context.index == 0 ? plan_.batch.TrainedRows(0) : 0),
        labels_(plan_.program.loss.columns(), drawn_.rows()) {
    if (drawn_.rows() == 0) return;
    inputs_ = context.engine.MakeInputBuffer({.rows = drawn_.rows(), .training = true});
    memory_.emplace(plan_.program, plan_.batch, context.replay->table(),
                    context.EnvironmentKey(Purpose::kMinibatch, context.share().first));
    draws_ = memory_->View(memory_->bytes().data(), inputs_->bytes(0).data(), drawn_);
  }

  int rows() const override { return static_cast<int>(drawn_.rows()); }
  int epochs() const override { return static_cast<int>(updates_.size()); }

  Routine Prepare(const Rollout& rollout) override {
    updates_.clear();
    if (!memory_) return {};
    rollout_ = &rollout;
    const InputNormalizer& normalizer = normalizers_.inputs();
    draws_.normalizer = normalizer.values().data();
    draws_.features = static_cast<int>(normalizer.values().size() / 2);
    draws_.clips = normalizer.clips();
    draws_.tree.CatchUp<OneThread>(draws_.replay);
    // Slots that sit out may have put the first outcome off.
    if (draws_.tree.total() == 0) return {};
    context_.replay->ListUpdates(context_.scoreboard.StepsTaken(),
                                 context_.engine.model().updates(), 0, updates_);
    return {};
  }

  Minibatch Next(int epoch, int /*minibatch*/) override {
    const int64_t updates = context_.engine.model().updates();
    for (int i = 0; i < draws_.sequences; ++i)
      draws_.Draw<OneThread>(updates, i, rollout_->returns);
    if (draws_.priority > 0) draws_.Weigh<OneThread>();
    const std::span<const int32_t> listed(draws_.listed, drawn_.rows());
    labels_.Gather(drawn_, listed);
    return {
        {.inputs = inputs_.get(),
         .rows = listed,
         .labels = &labels_,
         .coefficients = plan_.program.coefficients(context_.scoreboard.RunStep(rollout_->first)),
         .rates = updates_[epoch]},
        updates - (std::reduce(draws_.ages, draws_.ages + draws_.sequences, int64_t{0}) /
                   draws_.sequences)};
  }

  void Trained(const Trainer& trainer) override {
    if (draws_.priority > 0) draws_.Prioritize<OneThread>(trainer.priorities().data());
  }

  void Blame() const override {
    const ReturnRule& returns = rollout_->returns;
    BlameHugeValues(
        0, LargestMagnitude(drawn_.column<float>(ReplayColumns::kReward)) / returns.reward_scale,
        returns);
  }

 private:
  ActorContext context_;
  const LoopPlan& plan_;
  const RunningNormalizers& normalizers_;
  Table drawn_;
  Table labels_;  // Those of `drawn_` that the loss has.
  std::unique_ptr<InputBuffer> inputs_;
  std::optional<DrawMemory> memory_;
  DrawView draws_;
  const Rollout* rollout_ = nullptr;
  std::vector<UpdateRates> updates_;
};

}  // namespace

std::unique_ptr<Source> MakeReplaySource(const ActorContext& context,
                                         const RunningNormalizers& normalizers) {
  return std::make_unique<ReplaySource>(context, normalizers);
}

}  // namespace hogpen
