// Unless the first actor computes all gradients, each computes that of its own rows. All add those
// up, a slice each, and the first applies the sum. That costs three barriers for each update.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>

#include "learner/reducers/barrier.h"
#include "learner/reducers/reducer.h"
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

class SyncReducer : public Reducer {
 public:
  explicit SyncReducer(const ActorContext& context)
      : context_(context),
        plan_(*context.loop),
        track_(context.track()),
        exchange_(*context.sync),
        barrier_(context),
        optimizer_(context.index == 0 && !plan_.gathers && !plan_.spans_ranks
                       ? context.engine.MakeOptimizer()
                       : nullptr) {}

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
    const auto rows = static_cast<float>(gradient.rows);
    const std::span<float> own = exchange_.gradient(context_.index);
    Scale(gradient.values, rows, own.data());
    if (gradient.rows == 0) std::ranges::fill(own, 0.0F);
    sums_ = {rows, rows * gradient.result.loss};
    for (int i = 0; i < kMaxLossStatistics; ++i)
      sums_[2 + i] = rows * gradient.result.statistics[i];
    if (plan_.spans_ranks) return StepWithRanks(gradient);
    return Step(gradient);
  }

  bool cancelled() const override { return barrier_.abandoned() || context_.scoreboard.stopping(); }

 private:
  Routine Step(Gradient& gradient) {
    co_yield barrier_.Sum(sums_);
    if (barrier_.abandoned() || sums_[0] == 0) co_return;
    track_.Switch(Activity::kUpdate);
    std::array squares = {SumSlice(static_cast<float>(1 / sums_[0]))};
    co_yield barrier_.Sum(squares);
    if (barrier_.abandoned()) co_return;
    sums_[SyncExchange::kNorm] = std::sqrt(squares[0]);
    gradient.result = Result();
    if (optimizer_) Apply(gradient);
    co_yield barrier_.Sum();
  }

  // The learner takes the step, since an actor that died during it would leave the ranks apart.
  Routine StepWithRanks(Gradient& gradient) {
    co_yield barrier_.Sum();
    if (barrier_.abandoned()) co_return;
    track_.Switch(Activity::kUpdate);
    SumSlice(1);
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

  void Apply(Gradient& gradient) {
    track_.Switch(Activity::kUpdate);
    RequireFinite(gradient.result);
    const std::span<float> total = exchange_.total();
    const float factor = ClippingFactor(gradient.result.gradient_norm, plan_.batch.max_norm);
    if (factor < 1) Scale(total, factor, total.data());
    optimizer_->Apply(total, gradient.learning_rate);
    gradient.rows = static_cast<int>(sums_[0]);
    CountApplied(context_, gradient);
  }

  ActorContext context_;
  const LoopPlan& plan_;
  Track track_;
  const SyncExchange& exchange_;
  Barrier barrier_;
  std::unique_ptr<Optimizer> optimizer_;  // Null unless this actor applies the sum.
  SyncExchange::Values sums_{};           // The rows, and the loss and its statistics times those.
};

}  // namespace

std::unique_ptr<Reducer> MakeSyncReducer(const ActorContext& context) {
  return std::make_unique<SyncReducer>(context);
}

}  // namespace hogpen
