// Once all actors have stored their steps, each that trains draws its own part of a minibatch. The
// priorities are in shared memory, and only the first actor writes them, between barriers.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "actors/collection/paced_replay.h"
#include "engines/replay/draw_memory.h"
#include "learner/loop/huge_values.h"
#include "learner/loop/source.h"

namespace hogpen {
namespace {

class ReplaySource : public Source {
 public:
  ReplaySource(const ActorContext& context, Reducer& reducer, const RunningNormalizers& normalizers)
      : context_(context),
        plan_(*context.loop),
        reducer_(reducer),
        normalizers_(normalizers),
        trains_(context.index < plan_.replay->trainers),
        first_(FirstSequence(context.index)),
        count_(FirstSequence(context.index + 1) - first_),
        drawn_(ReplayColumnsOf(plan_.program), trains_ ? plan_.batch.TrainedRows(0) : 0),
        labels_(plan_.program.loss.columns(), trains_ ? plan_.ActorRows(0) : 0) {
    if (!trains_) return;
    inputs_ = context.engine.MakeInputBuffer({.rows = drawn_.rows(), .training = true});
    const EnvironmentShare share = context.share();
    memory_.emplace(plan_.program, plan_.batch, context.replay->table(),
                    context.EnvironmentKey(Purpose::kMinibatch, share.first - share.first_in_rank),
                    context.sync->batch().data());
    draws_ = memory_->View(memory_->bytes().data(), inputs_->bytes(0).data(), drawn_);
    errors_ = reinterpret_cast<float*>(std::to_address(memory_->bytes().end()));
  }

  int rows() const override { return static_cast<int>(labels_.rows()); }
  int epochs() const override { return static_cast<int>(updates_.size()); }

  Routine Prepare(const Rollout& rollout) override {
    updates_.clear();
    if (!trains_) co_return;
    rollout_ = &rollout;
    const InputNormalizer& normalizer = normalizers_.inputs();
    draws_.normalizer = normalizer.values().data();
    draws_.features = static_cast<int>(normalizer.values().size() / 2);
    draws_.clips = normalizer.clips();
    if (context_.index == 0) {
      // Its predecessor may have died while it wrote the tree.
      if (!std::exchange(has_tree_, true)) memory_->Reset();
      draws_.tree.CatchUp<OneThread>(draws_.replay);
    }
    co_yield Meet();
    // Slots that sit out may have put the first outcome off.
    if (reducer_.cancelled() || draws_.tree.total() == 0) co_return;
    context_.replay->ListUpdates(context_.scoreboard.StepsTaken(),
                                 context_.engine.model().updates(), 0, updates_);
  }

  Routine Next(int epoch, int /*minibatch*/, Minibatch& next) override {
    const int64_t updates = context_.engine.model().updates();
    Draw(updates);
    if (draws_.priority > 0) {
      co_yield Meet();
      draws_.Weigh<OneThread>();
    }
    const std::span<const int32_t> listed(draws_.listed + (first_ * draws_.sequence),
                                          count_ * draws_.sequence);
    labels_.Gather(drawn_, listed);
    const int64_t ages =
        std::reduce(draws_.ages + first_, draws_.ages + first_ + count_, int64_t{0});
    next = {
        {.inputs = inputs_.get(),
         .rows = listed,
         .labels = &labels_,
         .coefficients = plan_.program.coefficients(context_.scoreboard.RunStep(rollout_->first)),
         .rates = updates_[epoch]},
        updates - (ages / std::max<int64_t>(count_, 1))};
  }

  Routine Trained(const Trainer& trainer) override {
    return draws_.priority > 0 ? Prioritize(trainer) : Routine();
  }

  void Blame() const override {
    const ReturnRule& returns = rollout_->returns;
    BlameHugeValues(
        0, LargestMagnitude(drawn_.column<float>(ReplayColumns::kReward)) / returns.reward_scale,
        returns);
  }

 private:
  int64_t FirstSequence(int64_t actor) const {
    return plan_.batch.replay->sequences * actor / plan_.replay->trainers;
  }

  // A barrier of those that train.
  Routine Meet() { return plan_.gathers ? Routine() : reducer_.Sum({}); }

  // As DrawView::Draw for each sequence. Most of that is waiting for memory, so the searches go
  // through the tree side by side, and all entries are asked for before any is read.
  void Draw(int64_t update) {
    const PriorityTree& tree = draws_.tree;
    const Random stream = draws_.stream.At(update);
    searches_.clear();
    for (int64_t index = first_; index < first_ + count_; ++index) {
      Random random = stream.At(index);
      const PriorityTree::Search search = tree.Begin(random);
      searches_.emplace_back(search, random);
    }
    for (int level = tree.levels - 2; level >= 0; --level) {
      for (auto& [search, random] : searches_) tree.Descend(level, search);
    }
    const int64_t bytes = draws_.replay.entry_bytes();
    for (const auto& [search, random] : searches_) {
      __builtin_prefetch(draws_.replay.entries + (search.index * bytes));
      __builtin_prefetch(draws_.replay.entries + (std::max<int64_t>(search.index - 1, 0) * bytes));
    }
    for (auto index = static_cast<int>(first_); auto& [search, random] : searches_)
      draws_.DrawFrom<OneThread>(search.index, random, update, index++, rollout_->returns);
  }

  // The reducer's barriers come before anyone draws again.
  Routine Prioritize(const Trainer& trainer) {
    std::copy_n(trainer.priorities().begin(), count_ * draws_.sequence,
                errors_ + (first_ * draws_.sequence));
    co_yield Meet();
    if (context_.index == 0 && !reducer_.cancelled()) draws_.Prioritize<OneThread>(errors_);
  }

  ActorContext context_;
  const LoopPlan& plan_;
  Reducer& reducer_;
  const RunningNormalizers& normalizers_;
  bool trains_;
  int64_t first_;  // These two are this actor's sequences of a minibatch.
  int64_t count_;
  Table drawn_;   // This and the inputs have room for all rows, and only its own are filled.
  Table labels_;  // Those of its own rows that the loss has.
  std::unique_ptr<InputBuffer> inputs_;
  std::optional<DrawMemory> memory_;
  DrawView draws_;
  float* errors_ = nullptr;  // The loss's priority for each row, in shared memory.
  bool has_tree_ = false;
  std::vector<std::pair<PriorityTree::Search, Random>> searches_;
  const Rollout* rollout_ = nullptr;
  std::vector<UpdateRates> updates_;
};

}  // namespace

std::unique_ptr<Source> MakeReplaySource(const ActorContext& context, Reducer& reducer,
                                         const RunningNormalizers& normalizers) {
  return std::make_unique<ReplaySource>(context, reducer, normalizers);
}

size_t SharedDrawBytes(const LoopPlan& plan) {
  if (plan.placement.batch_on_gpu) return 0;
  return DrawMemory::Bytes(plan.program, plan.batch, plan.replay->shape) +
         (sizeof(float) * plan.batch.TrainedRows(0));
}

}  // namespace hogpen
