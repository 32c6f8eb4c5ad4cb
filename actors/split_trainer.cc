#include "actors/split_trainer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "actors/sync_trainer.h"
#include "algorithms/schedules.h"
#include "objectives/optimizer_rule.h"

namespace hogpen {

namespace {

// A flat buffer is whole blocks of this, which are cache lines. The compiler makes vectors of them.
constexpr size_t kBlock = 16;

void Scale(std::span<const float> from, float factor, float* to) {
  for (size_t first = 0; first < from.size(); first += kBlock) {
    std::array<float, kBlock> block;
    for (size_t i = 0; i < kBlock; ++i) block[i] = factor * from[first + i];
    std::ranges::copy(block, to + first);
  }
}

class SplitTrainer : public SyncTrainer {
 public:
  SplitTrainer(const ActorContext& context, const Algorithm& algorithm)
      : SyncTrainer(context, algorithm, EnvironmentShare(context.config, context.index, 0).count,
                    GradientUse::kExport, /*max_norm=*/0),
        optimizer_(context.index == 0 && !context.config.batch_spans_ranks()
                       ? context.engine.MakeOptimizer()
                       : nullptr) {}

 private:
  Routine Update(const Rollout& rollout, int epoch, int minibatch,
                 const Objective& objective) override {
    if (minibatch == 0)
      Deal(rollout, epoch, share_.first, share_.count,
           [&](int env, int t) { return (t * share_.count) + env; });
    const std::span<const int32_t> rows = minibatches_[minibatch];
    const std::span<float> own = exchange_.gradient(context_.index);
    // The rows, and the loss and its statistics times those.
    SyncExchange::Values sums{};
    if (rows.empty()) {
      std::ranges::fill(own, 0.0F);
    } else {
      co_yield Submit(rollout, rows, objective);
      CountGradient(rollout);
      track_.Switch(Activity::kCopies);
      const auto count = static_cast<float>(rows.size());
      Scale(trainer_->gradient(), count, own.data());
      sums[0] = count;
      sums[1] = count * result_.loss;
      for (int i = 0; i < kMaxLossStatistics; ++i) sums[2 + i] = count * result_.statistics[i];
    }
    // Not as one expression: GCC 12 destroys a conditional's routine twice.
    if (context_.config.batch_spans_ranks()) {
      co_yield StepWithRanks(rollout, sums);
    } else {
      co_yield Step(rollout, sums);
    }
  }

  Routine Step(const Rollout& rollout, SyncExchange::Values& sums) {
    co_yield meetings_.Sum(sums);
    if (meetings_.abandoned() || sums[0] == 0) co_return;

    track_.Switch(Activity::kUpdate);
    std::array squares = {SumSlice(static_cast<float>(1 / sums[0]))};
    co_yield meetings_.Sum(squares);
    if (meetings_.abandoned()) co_return;

    sums[SyncExchange::kNorm] = std::sqrt(squares[0]);
    TakeResult(sums);
    if (optimizer_) Apply(rollout);
    co_yield meetings_.Sum();
  }

  // The learner takes the step, since an actor that died during it would leave the ranks apart.
  Routine StepWithRanks(const Rollout& rollout, SyncExchange::Values& sums) {
    co_yield meetings_.Sum();
    if (meetings_.abandoned()) co_return;

    track_.Switch(Activity::kUpdate);
    SumSlice(1);
    co_yield meetings_.Sum(sums, Topic::kGradient);
    if (meetings_.abandoned() || sums[0] == 0) co_return;

    TakeResult(sums);
    if (context_.index > 0) co_return;
    // With other ranks, nothing holds the actors for the learner to refresh the target network.
    if (settings_.target_period()) context_.exchange.work().Ring();
    if (context_.config.rank.index > 0) co_return;
    context_.record().CountUpdate(context_.engine.model().updates() - 1 - rollout.acted_at);
    RecordStatistics();
  }

  void TakeResult(const SyncExchange::Values& sums) {
    static_assert(2 + kMaxLossStatistics <= SyncExchange::kNorm);
    result_.loss = static_cast<float>(sums[1] / sums[0]);
    result_.gradient_norm = static_cast<float>(sums[SyncExchange::kNorm]);
    for (int i = 0; i < kMaxLossStatistics; ++i)
      result_.statistics[i] = static_cast<float>(sums[2 + i] / sums[0]);
  }

  // Writes this actor's slice of the total, times `factor`, and returns the sum of its squares.
  double SumSlice(float factor) const {
    const std::span<float> total = exchange_.total();
    const size_t actors = exchange_.actors();
    const auto start = [&](size_t actor) {
      return total.size() / kBlock * actor / actors * kBlock;
    };
    const float* const gradients = exchange_.gradient(0).data();
    std::array<double, kBlock> squares{};
    for (size_t first = start(context_.index), end = start(context_.index + 1); first < end;
         first += kBlock) {
      std::array<float, kBlock> sum{};
      for (size_t actor = 0; actor < actors; ++actor) {
        const float* const block = gradients + (actor * total.size()) + first;
        for (size_t i = 0; i < kBlock; ++i) sum[i] += block[i];
      }
      for (size_t i = 0; i < kBlock; ++i) {
        sum[i] *= factor;
        squares[i] += sum[i] * sum[i];
      }
      std::ranges::copy(sum, &total[first]);
    }
    return std::reduce(squares.begin(), squares.end());
  }

  void Apply(const Rollout& rollout) {
    track_.Switch(Activity::kUpdate);
    RequireFinite(result_);
    const std::span<float> total = exchange_.total();
    const float factor = ClippingFactor(result_.gradient_norm,
                                        static_cast<float>(settings_.max_grad_norm.value_or(0)));
    if (factor < 1) Scale(total, factor, total.data());
    context_.record().CountUpdate(context_.engine.model().updates() - rollout.acted_at);
    optimizer_->Apply(total, LearningRateAt(settings_, rollout.run_step));
    RecordStatistics();
  }

  std::unique_ptr<Optimizer> optimizer_;  // The first actor's alone, in a run of one rank.
};

}  // namespace

std::unique_ptr<RolloutTrainer> MakeSplitTrainer(const ActorContext& context,
                                                 const Algorithm& algorithm) {
  return std::make_unique<SplitTrainer>(context, algorithm);
}

}  // namespace hogpen
