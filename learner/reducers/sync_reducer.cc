// Unless the first actor computes all gradients, each computes that of its own rows. Then each adds
// up a slice of those, and updates that slice of the weights. That costs three barriers for each
// update.
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "engines/cpu/cpu_engine.h"
#include "engines/cpu/kernel_engine.h"
#include "engines/cpu/kernel_optimizer.h"
#include "engines/cpu/split_gradient.h"
#include "learner/reducers/barrier.h"
#include "learner/reducers/reducer.h"
#include "objectives/optimizer_rule.h"

namespace hogpen {
namespace {

cpu::SplitSpec SplitOf(const LoopPlan& plan, const ActorPlan& actors) {
  return {actors.count, plan.trains_in_place ? plan.ActorRows(EnvironmentShare(actors).most) : 0};
}

class SyncReducer : public Reducer {
 public:
  explicit SyncReducer(const ActorContext& context)
      : context_(context),
        plan_(*context.loop),
        model_(context.engine.model()),
        kernels_(plan_.trains_in_place ? BestKernels(context.engine.spec().training_precision)
                                       : BestKernels()),
        track_(context.track()),
        barrier_(context) {
    if (plan_.gathers) return;
    split_.emplace(kernels_, model_.architecture(), SplitOf(plan_, context.plan),
                   context.sync->gradients(), context.index);
    if (plan_.spans_ranks) return;
    if (!context.plan.on_gpu) {
      slice_optimizer_.emplace(BestKernels(), context.engine.spec());
    } else if (context.index == 0) {
      gpu_optimizer_ = context.engine.MakeOptimizer();
    }
  }

  std::unique_ptr<Trainer> MakeTrainer(TrainerSpec spec) override {
    spec.use = plan_.gathers ? GradientUse::kApply : GradientUse::kExport;
    spec.max_norm = plan_.gathers ? plan_.batch.max_norm : 0;
    return plan_.trains_in_place
               ? cpu::MakePartTrainer(context_.engine.spec(), {BestKernels(), kernels_, kernels_},
                                      spec, split_->part())
               : context_.engine.MakeTrainer(spec);
  }

  Routine Begin(Iteration& iteration, int64_t /*taken*/) override {
    return barrier_.Begin(iteration);
  }

  Routine Sum(std::span<double> values) override {
    return barrier_.Sum(values, values.empty() ? Topic::kNormalizers : Topic::kSums);
  }

  Routine Reduce(Gradient& gradient) override {
    if (plan_.gathers) {
      CountApplied(context_, gradient);
      return {};
    }
    track_.Switch(Activity::kCopies);
    if (gradient.rows == 0) {
      split_->Clear();
    } else if (!plan_.trains_in_place) {
      split_->Put(gradient.values, gradient.rows);
    }
    const auto rows = static_cast<float>(gradient.rows);
    sums_ = {rows, rows * gradient.result.loss};
    for (int i = 0; i < kMaxLossStatistics; ++i)
      sums_[2 + i] = rows * gradient.result.statistics[i];
    if (plan_.spans_ranks) return StepWithRanks(gradient);
    return Step(gradient);
  }

  bool cancelled() const override { return barrier_.abandoned() || context_.scoreboard.stopping(); }

 private:
  Routine Step(Gradient& gradient) {
    // Read here, as the first actor counts the update while others may not have begun theirs.
    const int64_t number = model_.updates() + 1;
    co_yield barrier_.Sum(std::span(sums_).first(2 + plan_.program.loss.statistics().size()));
    if (barrier_.abandoned() || sums_[0] == 0) co_return;
    track_.Switch(Activity::kUpdate);
    std::array squares = {split_->SumSlice(static_cast<float>(1 / sums_[0]))};
    co_yield barrier_.Sum(squares);
    if (barrier_.abandoned()) co_return;
    sums_[SyncExchange::kNorm] = std::sqrt(squares[0]);
    gradient.result = Result();
    gradient.rows = static_cast<int>(sums_[0]);
    if (context_.index == 0) RequireFinite(gradient.result);
    if (IsFinite(gradient.result)) Apply(gradient, number);
    co_yield barrier_.Sum();
  }

  // The learner takes the step, since an actor that died during it would leave the ranks apart.
  Routine StepWithRanks(Gradient& gradient) {
    co_yield barrier_.Sum();
    if (barrier_.abandoned()) co_return;
    track_.Switch(Activity::kUpdate);
    split_->SumSlice(1);
    co_yield barrier_.Sum(sums_, Topic::kGradient);
    if (barrier_.abandoned() || sums_[0] == 0) co_return;
    gradient.result = Result();
    gradient.rows = static_cast<int>(sums_[0]);
    if (context_.index == 0 && context_.plan.rank.index == 0) CountApplied(context_, gradient);
  }

  TrainingResult Result() const {
    static_assert(2 + kMaxLossStatistics <= SyncExchange::kNorm);
    TrainingResult result{static_cast<float>(sums_[1] / sums_[0]),
                          static_cast<float>(sums_[SyncExchange::kNorm])};
    for (int i = 0; i < kMaxLossStatistics; ++i)
      result.statistics[i] = static_cast<float>(sums_[2 + i] / sums_[0]);
    return result;
  }

  void Apply(Gradient& gradient, int64_t number) {
    track_.Switch(Activity::kUpdate);
    const std::span<float> total = split_->total();
    const float factor = ClippingFactor(gradient.result.gradient_norm, plan_.batch.max_norm);
    if (slice_optimizer_) {
      if (context_.index == 0) model_.BeginUpdate();
      slice_optimizer_->Apply(total, factor, gradient.rates, number, split_->slice());
    } else if (gpu_optimizer_) {
      if (factor < 1) kernels_.scale_floats(total.data(), std::ssize(total), factor, total.data());
      gpu_optimizer_->Apply(total, gradient.rates.learning_rate);
    }
    if (context_.index == 0) CountApplied(context_, gradient);
  }

  ActorContext context_;
  const LoopPlan& plan_;
  const SharedModel& model_;
  const cpu::Kernels& kernels_;
  Track track_;
  Barrier barrier_;
  std::optional<cpu::SplitGradient> split_;  // Unless the first actor trains alone.
  std::optional<cpu::KernelOptimizer> slice_optimizer_;
  std::unique_ptr<Optimizer> gpu_optimizer_;  // The first actor's, for weights on a GPU.
  SyncExchange::Values sums_{};  // The rows, and the loss and its statistics times those.
};

}  // namespace

std::unique_ptr<Reducer> MakeSyncReducer(const ActorContext& context) {
  return std::make_unique<SyncReducer>(context);
}

int64_t SyncGradientFloats(const LoopPlan& plan, const ActorPlan& actors) {
  if (plan.gathers || plan.placement.batch_on_gpu) return 0;
  return cpu::SplitGradient::Floats(plan.program.model, SplitOf(plan, actors));
}

}  // namespace hogpen
