#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "engines/cpu/formula_runner.h"
#include "engines/shuffle.h"
#include "learner/loop/huge_values.h"
#include "learner/loop/source.h"
#include "learner/loop/whole_steps.h"
#include "objectives/scaling.h"

namespace hogpen {
namespace {

// Of the floats that the model has seen.
float LargestObservation(const InputBuffer& rows, const InputSpec& input) {
  float largest = 0;
  for (const InputRun& run : input.Runs()) {
    for (int64_t row = 0; run.type == InputType::kFloat32 && row < rows.spec().rows; ++row) {
      const auto* const values = reinterpret_cast<const float*>(&rows.bytes(row)[run.offset]);
      largest = LargestMagnitude(std::array{
          largest, run.scale * LargestMagnitude({values, static_cast<size_t>(run.size)})});
    }
  }
  return largest;
}

class RolloutSource : public Source {
 public:
  RolloutSource(const ActorContext& context, Reducer& reducer)
      : context_(context),
        plan_(*context.loop),
        batch_(plan_.batch),
        reducer_(reducer),
        share_(context.share()),
        track_(context.track()),
        hands_over_(plan_.gathers && context.plan.count > 1),
        slots_(!hands_over_ ? share_.count
                            : (context.index == 0 ? static_cast<int>(share_.in_rank) : 0)),
        labels_(plan_.program.loss.columns(), batch_.TrainedRows(slots_)),
        order_(batch_.steps / batch_.sequence),
        minibatches_(batch_.minibatches) {
    if (hands_over_ && slots_ > 0) gathered_.emplace(context, slots_);
    if (plan_.program.loss_rows && slots_ > 0)
      whole_.emplace(context, *plan_.program.loss_rows, InputBufferSpec{.training = true}, slots_);
    // Under lockstep and sync the weights are still from a rollout's start until its first update.
    if (plan_.program.reassess &&
        (plan_.update == UpdateMode::kHogwild || plan_.update == UpdateMode::kLearner)) {
      current_ = context.engine.MakePredictor({.max_rows = share_.most});
      reassess_.emplace(*plan_.program.reassess, share_.count);
    }
  }

  int rows() const override { return static_cast<int>(labels_.rows()); }
  int epochs() const override { return batch_.epochs; }
  double explained_variance() const override { return explained_variance_; }

  Routine Prepare(const Rollout& rollout) override {
    own_ = &rollout;
    const bool lags = current_ && context_.engine.model().updates() != rollout.acted_at;
    if (lags) co_yield Reassess(rollout);
    const Trajectories steps = rollout.view.trajectories(lags, /*relinks=*/!plan_.target_every);
    for (int env = 0; env < steps.envs; ++env) LambdaReturns(rollout.returns, steps, env);

    AdvantageSums all;
    for (int64_t i = 0; i < rollout.size(); ++i) {
      if (!rollout.pending(i)) all.Add(steps.advantages[i], steps.targets[i], steps.values[i]);
    }
    co_yield reducer_.Sum(all.sums);
    explained_variance_ = all.ExplainedVariance();
    const double mean = all.Mean();
    const double factor = all.Factor();
    for (int64_t i = 0; batch_.standardizes_advantages && i < rollout.size(); ++i)
      steps.advantages[i] = static_cast<float>((steps.advantages[i] - mean) * factor);

    if (hands_over_) co_yield HandOver(rollout);
    if (whole_) whole_->Fill(gathered_ ? *gathered_ : rollout);
  }

  Routine Next(int epoch, int minibatch, Minibatch& next) override {
    const Rollout& trained = gathered_ ? *gathered_ : *own_;
    if (minibatch == 0) Shuffle(trained, epoch);
    labels_.Gather(trained.table, minibatches_[minibatch]);
    const int64_t step = context_.scoreboard.RunStep(own_->first);
    Coefficients coefficients = plan_.program.coefficients(step);
    coefficients[kLargestReturn] = own_->largest_return;
    next = {{.inputs = whole_ ? &whole_->rows() : trained.observations.get(),
             .rows = minibatches_[minibatch],
             .predicted = !whole_ && !gathered_ && !batch_.sits_out,
             .labels = &labels_,
             .coefficients = coefficients,
             .rates = {plan_.RateAt(step)}},
            own_->acted_at};
    return {};
  }

  void Blame() const override {
    const Rollout& trained = gathered_ ? *gathered_ : *own_;
    BlameHugeValues(LargestObservation(*trained.observations, plan_.program.model.input()),
                    LargestMagnitude(trained.table.column<float>(Rollout::kReward)), own_->returns);
  }

 private:
  // With the states after the last step. The values that truncations and a target network gave stay
  // as they were.
  Routine Reassess(const Rollout& rollout) {
    const RolloutView& view = rollout.view;
    std::vector<int32_t> rows(view.envs);
    for (int t = 0; t <= view.steps; ++t) {
      std::iota(rows.begin(), rows.end(), view.Index(t, 0));
      current_->Submit(Rows{rollout.observations.get(), rows[0], view.envs});
      co_yield *current_;
      reassess_->Bind(kOutputBuffer, current_->outputs().data(), plan_.program.model.outputs());
      reassess_->Bind(rollout.table, rows.data());
      reassess_->Run(view.envs);
    }
  }

  // The shared memory has the batch's two tables and then its observations. Each slot's steps lie
  // together there, so that no two actors write the same cache lines.
  Routine HandOver(const Rollout& rollout) {
    track_.Switch(Activity::kCopies);
    const std::span<std::byte> memory = context_.sync->batch();
    const Table table(rollout.table.columns(),
                      Rollout::TableRows(static_cast<int>(share_.in_rank), batch_.steps),
                      memory.data());
    const Table outcomes(rollout.outcomes.columns(), table.rows(),
                         memory.data() + table.bytes().size());
    const std::span<std::byte> observations =
        memory.subspan(table.bytes().size() + outcomes.bytes().size());
    std::vector<int32_t> rows;
    for (int env = 0; env < share_.count; ++env) {
      for (int t = 0; t < batch_.steps; ++t)
        rows.push_back(static_cast<int32_t>(rollout.view.Index(t, env)));
    }
    const int64_t first = share_.first_in_rank * batch_.steps;
    table.Gather(rollout.table, rows, first);
    outcomes.Gather(rollout.outcomes, rows, first);
    for (std::byte* to = &observations[first * rollout.view.row_bytes]; const int32_t row : rows)
      to = std::ranges::copy(rollout.observations->bytes(row), to).out;
    co_yield reducer_.Sum({});
    if (!gathered_ || reducer_.cancelled()) co_return;
    track_.Switch(Activity::kCopies);
    std::ranges::copy(table.bytes(), gathered_->table.bytes().begin());
    std::ranges::copy(outcomes.bytes(), gathered_->outcomes.bytes().begin());
    std::ranges::copy(observations, gathered_->view.rows);
  }

  // A sequence in which nothing counts is left out.
  void Shuffle(const Rollout& trained, int epoch) {
    for (std::vector<int32_t>& rows : minibatches_) rows.clear();
    const int64_t first = gathered_ ? 0 : share_.first;
    const auto sequences = static_cast<int>(order_.size());
    const MinibatchShuffle shuffle{batch_.sequence, sequences, batch_.minibatches,
                                   plan_.update == UpdateMode::kSync
                                       ? static_cast<int>(first * sequences % batch_.minibatches)
                                       : 0};
    for (int env = 0; env < slots_; ++env) {
      const Random random = Random(context_.EnvironmentKey(Purpose::kMinibatch, first + env))
                                .At(own_->first)
                                .At(epoch);
      shuffle.Order(random, order_.data(), 1);
      for (int turn = 0; turn < sequences; ++turn) {
        std::vector<int32_t>& rows = minibatches_[shuffle.PlaceOf(env, turn).minibatch];
        const int start = order_[turn] * batch_.sequence;
        bool any = false;
        for (int t = start; t < start + batch_.sequence; ++t) {
          const auto row = static_cast<int32_t>(gathered_ ? (env * batch_.steps) + t
                                                          : trained.view.Index(t, env));
          rows.push_back(batch_.sits_out && trained.pending(row) ? Uncounted(row) : row);
          any |= Counts(rows.back());
        }
        if (!any) rows.resize(rows.size() - batch_.sequence);
      }
    }
  }

  ActorContext context_;
  const LoopPlan& plan_;
  const BatchPlan& batch_;
  Reducer& reducer_;
  EnvironmentShare share_;
  Track track_;
  bool hands_over_;  // Whether the first actor trains on the rollouts of others.
  int slots_;        // That this one trains on.
  Table labels_;
  std::vector<int32_t> order_;
  std::vector<std::vector<int32_t>> minibatches_;  // The rows of each.
  const Rollout* own_ = nullptr;
  std::optional<Rollout> gathered_;  // With rows as in the shared memory.
  std::optional<WholeSteps> whole_;
  double explained_variance_ = 0;
  std::unique_ptr<Predictor> current_;  // These two are for a policy that may lag.
  std::optional<cpu::FormulaRunner> reassess_;
};

}  // namespace

std::unique_ptr<Source> MakeRolloutSource(const ActorContext& context, Reducer& reducer) {
  return std::make_unique<RolloutSource>(context, reducer);
}

size_t GatheredBytes(const LoopPlan& plan, int64_t slots) {
  if (!plan.gathers || plan.caller) return 0;
  const int steps = plan.batch.steps;
  const int64_t rows = Rollout::TableRows(static_cast<int>(slots), steps);
  return Table::Bytes(RolloutColumnsOf(plan.program), rows) +
         Table::Bytes(Rollout::OutcomeColumns(plan), rows) +
         (slots * steps * plan.program.model.input().row_bytes());
}

}  // namespace hogpen
