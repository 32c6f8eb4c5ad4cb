#include "actors/gathering_trainer.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "actors/sync_trainer.h"
#include "models/arithmetic.h"

namespace hogpen {

namespace {

// Of a minibatch. A core does as many in the 150 microseconds or so for which splitting a step
// keeps cores waiting on each other's caches.
constexpr double kMostOperations = 1e7;

int EnvsOf(const Config& config) {
  return static_cast<int>(EnvironmentShare(config, 0, 0).in_rank);
}

// The shared memory has the batch's table and then its observations. Each environment's steps lie
// together, so that no two actors write the same cache lines.
class GatheringTrainer : public SyncTrainer {
 public:
  GatheringTrainer(const ActorContext& context, const Algorithm& algorithm,
                   const Distribution& policy)
      : SyncTrainer(context, algorithm, context.index == 0 ? EnvsOf(context.config) : 0,
                    GradientUse::kApply,
                    static_cast<float>(context.config.learn.max_grad_norm.value_or(0))),
        table_(Rollout::ColumnsFor(policy), share_.in_rank * settings_.rollout,
               exchange_.batch().data()),
        observations_(exchange_.batch().subspan(table_.bytes().size())) {
    if (context.index > 0) return;
    batch_.emplace(context.engine, policy, EnvsOf(context.config), settings_.rollout);
  }

  Routine Train(const Rollout& rollout, int epoch, const Objective& objective) override {
    if (epoch == 0) {
      HandOver(rollout);
      co_yield Sum({});
      if (meetings_.abandoned()) co_return;
      if (batch_) TakeOver(rollout);
    }
    std::array<double, 2 + kMaxLossStatistics> means{};
    if (batch_) {
      co_yield SyncTrainer::Train(*batch_, epoch, objective);
      means = {epoch_result_.loss, epoch_result_.gradient_norm};
      std::ranges::copy(epoch_result_.statistics, means.begin() + 2);
    }
    co_yield Sum(means);
    if (batch_ || cancelled()) co_return;
    epoch_result_ = {static_cast<float>(means[0]), static_cast<float>(means[1])};
    std::copy(means.begin() + 2, means.end(), epoch_result_.statistics.begin());
    // As when they are split, each actor counts the gradients that its rows were in.
    context_.record().gradients.Add(settings_.minibatches);
    context_.record().loss_sum.Add(means[0] * settings_.minibatches);
  }

 private:
  int32_t RowOf(int64_t env, int t) const {
    return static_cast<int32_t>((env * settings_.rollout) + t);
  }

  void HandOver(const Rollout& rollout) const {
    track_.Switch(Activity::kCopies);
    for (int64_t from = 0; from < rollout.size(); ++from) {
      const int64_t to = RowOf(share_.first_in_rank + (from % rollout.envs),
                               static_cast<int>(from / rollout.envs));
      for (int column = 0; column < std::ssize(table_.columns()); ++column) {
        std::memcpy(table_.row<std::byte>(column, to), rollout.table.row<std::byte>(column, from),
                    table_.columns()[column].row_bytes());
      }
      const std::span<const std::byte> observation = rollout.observations->bytes(from);
      std::ranges::copy(observation, &observations_[to * observation.size()]);
    }
  }

  void TakeOver(const Rollout& own) {
    track_.Switch(Activity::kCopies);
    std::ranges::copy(table_.bytes(), batch_->table.bytes().begin());
    std::ranges::copy(observations_, batch_->observations->bytes(0, batch_->size()).begin());
    batch_->run_step = own.run_step;
    batch_->acted_at = own.acted_at;
    batch_->reward_scale = own.reward_scale;
  }

  Routine Update(const Rollout& batch, int epoch, int minibatch,
                 const Objective& objective) override {
    if (minibatch == 0)
      Deal(batch, epoch, 0, batch.envs, [this](int env, int t) { return RowOf(env, t); });
    if (minibatches_[minibatch].empty()) co_return;
    co_yield Submit(batch, minibatches_[minibatch], objective, /*predicted=*/false);
    CountGradient(batch);
    RecordStatistics();
    context_.record().CountUpdate(context_.engine.model().updates() - 1 - batch.acted_at);
  }

  Table table_;
  std::span<std::byte> observations_;
  std::optional<Rollout> batch_;  // The first actor's alone, with rows as in the shared memory.
};

}  // namespace

size_t GatheredBytes(const Config& config, const Architecture& architecture,
                     const Distribution& policy) {
  const int rows = RolloutTrainer::MinibatchRows(config.learn, EnvsOf(config));
  // A server sets aside the same memory for each actor. Not all of a foreign node's work counts.
  if (config.batch_spans_ranks() || config.actors.layout == LayoutKind::kServer ||
      architecture.foreign() != nullptr ||
      rows * Arithmetic(architecture).training > kMostOperations) {
    return 0;
  }
  const int64_t steps = int64_t{EnvsOf(config)} * config.learn.rollout;
  return Table::Bytes(Rollout::ColumnsFor(policy), steps) +
         (steps * architecture.input().row_bytes());
}

std::unique_ptr<RolloutTrainer> MakeGatheringTrainer(const ActorContext& context,
                                                     const Algorithm& algorithm,
                                                     const Distribution& policy) {
  return std::make_unique<GatheringTrainer>(context, algorithm, policy);
}

}  // namespace hogpen
