#include "learner/loop/device_learner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <utility>

#include "actors/collection/paced_replay.h"
#include "common/error.h"
#include "envs/native/device_environment.h"
#include "learner/loop/huge_values.h"

namespace hogpen {
namespace {

void RequireFiniteValue(const char* what, double value) {
  if (std::isfinite(value)) return;
  throw RunError(fmt::format(
      "an environment gave {} that is not finite: {}; learn.env_device=cpu would say which", what,
      value));
}

DeviceBatchSpec::Share RanksShare(const ActorContext& context) {
  const EnvironmentShare own(context.plan);
  const auto slots = static_cast<int>(own.in_rank);
  if (!context.loop->spans_ranks) return {.all = slots, .most = slots};
  const Rank& rank = context.plan.rank;
  return {rank.index, rank.count, static_cast<int>(own.first), static_cast<int>(own.in_run),
          own.most * context.plan.count};
}

DeviceBatchSpec SpecOf(const ActorContext& context, const EnvironmentKind& kind,
                       const ModelInterface& interface) {
  const LoopPlan& plan = *context.loop;
  const EnvironmentShare own(context.plan);
  const bool plays = plan.placement.environments == Placement::kPlayedOnGpu;
  const InputSpec fed = EncoderForGpu(kind, interface).input();
  const bool widens = !plays && fed.type != interface.observations.input().type;
  return {.program = &plan.program,
          .plan = plan.batch,
          .envs = static_cast<int>(own.in_rank),
          .share = RanksShare(context),
          .most_updates = plan.replay ? context.replay->MostUpdates()
                                      : plan.batch.epochs * plan.batch.minibatches,
          .overlap = plan.overlap,
          .key = context.EnvironmentKey(Purpose::kEnvironment, own.first),
          .counted = plan.batch.Counted(interface.observations.Counted()),
          .replay = plan.replay ? &context.replay->table() : nullptr,
          .mirror_seconds = plan.replay ? plan.replay->mirror_seconds : std::nullopt,
          .environment =
              plays ? std::make_shared<DeviceEnvironment>(ForDevice(
                          kind, interface.observations, interface.actions.distribution().masked))
                    : nullptr,
          .byte_scale = widens ? std::optional(fed.scale) : std::nullopt,
          .fed_on_gpu = plan.placement.environments == Placement::kFedOnGpu};
}

}  // namespace

ObservationEncoder EncoderForGpu(const EnvironmentKind& kind, const ModelInterface& interface) {
  ObservationEncoder plain(kind.observations, interface.actions.distribution().masked, false);
  return plain.input().type == InputType::kUint8 ? plain : interface.observations;
}

DeviceLearner::DeviceLearner(const ActorContext& context, const EnvironmentKind& kind,
                             const ModelInterface& interface)
    : context_(context),
      plan_(*context.loop),
      kind_(kind),
      plays_(plan_.placement.environments == Placement::kPlayedOnGpu),
      share_(RanksShare(context)),
      batch_(context.engine.ShareBatch(SpecOf(context, kind, interface))) {
  if (plays_) numbers_ = NumbersOnDevice(kind);
}

DeviceLearner::~DeviceLearner() {
  try {
    while (std::uncaught_exceptions() == 0 && !submitted_.empty()) {
      batch_->Finish();
      Count();
    }
  } catch (const std::exception& error) {
    context_.scoreboard.Fail(context_.index, error.what());
  }
}

void DeviceLearner::Submit(int64_t first) {
  const int whole = share_.all * plan_.batch.steps;
  const int64_t step = context_.scoreboard.RunStep(first);
  BatchIteration iteration{first, plays_ ? context_.Allowed(first, whole) : whole,
                           plan_.program.coefficients(step)};
  if (plan_.replay) {
    int64_t under_way = 0;
    for (const BatchIteration& earlier : submitted_) under_way += std::ssize(earlier.updates);
    context_.replay->ListUpdates(
        plays_ ? first + iteration.steps : context_.scoreboard.StepsTaken(),
        context_.engine.model().updates(), under_way, iteration.updates);
  } else if (iteration.steps == whole) {
    iteration.updates.assign(static_cast<size_t>(plan_.batch.epochs) * plan_.batch.minibatches,
                             {plan_.RateAt(step)});
  }
  batch_->Submit(iteration);
  submitted_.push_back(std::move(iteration));
}

void DeviceLearner::Count() {
  const BatchIteration iteration = std::move(submitted_.front());
  submitted_.pop_front();
  const BatchReport report = batch_->Take();
  if (report.fault != 0) throw RunError(DescribeDeviceFault(kind_, report.fault));
  RequireFiniteValue("a reward", report.largest_reward);
  RequireFiniteValue("an observation", report.largest_observation);
  RequireFiniteValue("an observation", report.observations.peak);
  if (plays_) CountSteps(iteration.first, report);
  if (report.failure) {
    ReturnRule returns = plan_.batch.returns;
    returns.reward_scale *= report.reward_scale;
    BlameHugeValues(report.largest_observation, report.largest_reward, returns);
    RequireFinite(*report.failure);
  }
  if (report.updates == 0 && !plan_.replay) return;
  const SharedModel& model = context_.engine.model();
  model.observation_moments().Add(context_.index, report.observations);
  model.return_moments().Add(context_.index, report.returns);
  if (report.updates == 0) return;
  model.SetRateFactor(report.rate_factor);
  // Where nothing holds the actors for the learner to draw the next opponent.
  if (plan_.self_play && !plan_.pauses) context_.exchange.work().Ring();
  ActorRecord& record = context_.record();
  record.gradients.Add(report.updates);
  record.loss_sum.Add(report.sums.loss);
  if (share_.rank > 0) return;
  const int earlier = std::exchange(last_updates_, plan_.overlap ? report.updates : 0);
  for (int update = 0; update < report.updates; ++update)
    record.CountUpdate(plan_.replay ? report.age : earlier + update);
  context_.Report(report.sums, report.updates, report.explained_variance,
                  iteration.updates[0].learning_rate * report.rate_factors /
                      static_cast<float>(report.updates));
}

void DeviceLearner::Abandon() {
  batch_->Abandon();
  submitted_.clear();
}

void DeviceLearner::CountSteps(int64_t first, const BatchReport& report) {
  ActorRecord& record = context_.record();
  const auto slots = static_cast<int>(EnvironmentShare(context_.plan).in_rank);
  int64_t steps = 0;
  for (int64_t t = 0; t < plan_.batch.steps; ++t)
    steps += context_.Allowed(first + (t * share_.all) + share_.first, slots);
  record.steps.Add(steps);
  record.episodes.Add(report.episodes);
  record.return_sum.Add(report.return_sum);
  for (const auto& [step, score, length] : report.last_episodes)
    record.last_episodes.Add(step, score, length);
  for (size_t i = 0; i < report.info.size(); ++i)
    static_cast<InfoFigures&>(numbers_[i]) = report.info[i];
  context_.scoreboard.info(context_.index).Add(numbers_, number_places_);
  if (!first_reward_) first_reward_ = report.least_reward;
  if (report.largest_reward != 0) record.rewarded.Set(true);
  if (report.terminated || report.least_reward != first_reward_ ||
      report.most_reward != first_reward_) {
    record.told_apart.Set(true);
  }
}

}  // namespace hogpen
