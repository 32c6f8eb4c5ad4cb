#include "actors/device_learner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "actors/environment_share.h"
#include "actors/huge_values.h"
#include "algorithms/registry.h"
#include "algorithms/schedules.h"

namespace hogpen {
namespace {

void RequireFiniteValue(const char* what, double value) {
  if (std::isfinite(value)) return;
  throw RunError(fmt::format(
      "an environment gave {} that is not finite: {}; learn.env_device=cpu would say which", what,
      value));
}

}  // namespace

bool HasDeviceBatch(const Config& config) {
  const LearnSettings& learn = config.learn;
  if (!config.device->gpu || config.engine != EngineKind::kFused ||
      learn.update != UpdateMode::kSync || learn.target_every || config.sits_out ||
      config.rank.count > 1 || config.actors.layout == LayoutKind::kServer) {
    return false;
  }
  // Feeders share the memory of one process.
  return learn.env_device == EnvironmentDevice::kCuda ||
         config.actors.layout != LayoutKind::kProcesses;
}

bool PlaysOnDevice(const Config& config) {
  return config.learn.env_device == EnvironmentDevice::kCuda && !config.simulates_on_gpu;
}

DeviceLearner::DeviceLearner(const ActorContext& context, const EnvironmentKind& kind,
                             const ModelInterface& interface, std::optional<float> byte_scale)
    : context_(context),
      settings_(context.config.learn),
      steps_environments_(PlaysOnDevice(context.config)),
      algorithm_(MakeAlgorithm(settings_, interface.actions.distribution())),
      batch_(context.engine.ShareBatch(
          {.envs = static_cast<int>(EnvironmentShare(context.config, 0, 0).in_rank),
           .steps = settings_.rollout,
           .sequence = settings_.sequence.value_or(1),
           .minibatches = settings_.minibatches,
           .epochs = settings_.epochs,
           .max_norm = static_cast<float>(settings_.max_grad_norm.value_or(0)),
           .gamma = settings_.gamma,
           .normalize_advantages = settings_.normalize.advantages,
           .overlap = *settings_.overlap,
           .policy = interface.actions.distribution(),
           .objective = algorithm_->Loss(),
           .key = context.EnvironmentKey(Purpose::kEnvironment, 0),
           .counted = interface.observations.Counted(),
           .environment = steps_environments_ ? kind.device_source.get() : nullptr,
           .slot_bytes = kind.slot_bytes,
           .scales_actions = std::ranges::count(kind.actions.leaves()[0].scaled, false) == 0,
           .byte_scale = byte_scale,
           .fed_on_gpu =
               settings_.env_device == EnvironmentDevice::kCuda && !steps_environments_})) {}

DeviceLearner::~DeviceLearner() {
  try {
    while (std::uncaught_exceptions() == 0 && !turns_.empty()) Finish().Finish();
  } catch (const std::exception& error) {
    context_.scoreboard.Fail(context_.index, error.what());
  }
}

BatchTurn DeviceLearner::Describe(const Turn& turn) const {
  const int64_t step = context_.scoreboard.RunStep(turn.first);
  return {.first = turn.first,
          .steps = context_.Allowed(turn.first, static_cast<int>(turn.stride * settings_.rollout)),
          .learning_rate = LearningRateAt(settings_, step),
          .recipe = algorithm_->Recipe(step)};
}

void DeviceLearner::Submit(const Turn& turn) {
  batch_->Submit(turns_.emplace_back(Describe(turn)));
}

Routine DeviceLearner::Finish() {
  context_.track().Switch(Activity::kBackward);
  co_yield *batch_;
  Count();
}

void DeviceLearner::Count() {
  const BatchTurn turn = turns_.front();
  turns_.erase(turns_.begin());
  const BatchReport report = batch_->Take();
  RequireFiniteValue("a reward", report.largest_reward);
  RequireFiniteValue("an observation", report.largest_observation);
  RequireFiniteValue("an observation", report.observations.peak);
  if (steps_environments_) CountSteps(turn, report);
  if (report.failure) {
    BlameHugeValues(report.largest_observation, report.largest_reward, report.reward_scale,
                    settings_);
    RequireFinite(*report.failure);
  }
  if (report.updates == 0) return;

  const SharedModel& model = context_.engine.model();
  model.observation_moments().Add(context_.index, report.observations);
  model.return_moments().Add(context_.index, report.returns);
  ActorRecord& record = context_.record();
  const int earlier = std::exchange(last_updates_, *settings_.overlap ? report.updates : 0);
  for (int update = 0; update < report.updates; ++update) record.CountUpdate(earlier + update);
  record.gradients.Add(report.updates);
  record.loss_sum.Add(report.sums.loss);
  // As RolloutTrainer::StatisticNames has them.
  size_t next = 0;
  for (const size_t count = StatisticsOf(turn.recipe.objective).size(); next < count; ++next) {
    record.statistics[next].Add(report.sums.statistics[next]);
  }
  record.statistics[next].Add(report.sums.gradient_norm);
  record.statistics[next + 1].Add(report.updates * report.explained_variance);
  record.reports.Add(report.updates);
}

void DeviceLearner::CountSteps(const BatchTurn& turn, const BatchReport& report) {
  ActorRecord& record = context_.record();
  record.steps.Add(turn.steps);
  record.episodes.Add(report.episodes);
  record.return_sum.Add(report.return_sum);
  for (const auto& [step, score, length] : report.last_episodes)
    record.last_episodes.Add(step, score, length);
  if (!first_reward_) first_reward_ = report.least_reward;
  if (report.largest_reward != 0) record.rewarded.Set(true);
  if (report.terminated || report.least_reward != first_reward_ ||
      report.most_reward != first_reward_) {
    record.told_apart.Set(true);
  }
}

}  // namespace hogpen
