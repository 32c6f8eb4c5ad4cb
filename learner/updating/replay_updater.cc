#include "learner/updating/replay_updater.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "actors/huge_values.h"
#include "algorithms/registry.h"
#include "algorithms/schedules.h"

namespace hogpen {

ReplayUpdater::ReplayUpdater(const RunContext& run, Engine& engine)
    : run_(run),
      settings_(run.config.learn),
      replay_(*run.replay),
      algorithm_(MakeReplayAlgorithm(settings_, run.task.Interface()->actions.distribution())),
      statistics_(StatisticsOf(algorithm_->Loss()).size()),
      stream_(engine.device().MakeStream()),
      batches_(settings_, *algorithm_, replay_.table(), engine,
               Random(run.ContextOf(0, engine).Key(Purpose::kMinibatch))),
      trainer_(
          engine.MakeTrainer({.rows = settings_.replay.batch,
                              .use = GradientUse::kApply,
                              .max_norm = static_cast<float>(settings_.max_grad_norm.value_or(0)),
                              .objective = algorithm_->Loss(),
                              .keeps_outputs = settings_.replay.priority > 0})),
      track_(run.AddTrack("updates")),
      target_period_(replay_.StepOfUpdate() / settings_.target_every.value_or(1)) {}

void ReplayUpdater::Serve() {
  const std::unique_ptr<gpu::Scope> scope = stream_->Enter();
  const auto ready = [this] {
    return replay_.UpdateDue() && (next_ != nullptr || (next_ = batches_.Draw()) != nullptr);
  };
  while (!run_.scoreboard.stopping()) {
    if (ready()) {
      Update();
      continue;
    }
    track_.Switch(Activity::kWaiting);
    run_.exchange.work().Wait([&] { return ready() || run_.scoreboard.stopping(); });
  }
  track_.Switch(Activity::kWaiting);
}

void ReplayUpdater::Update() {
  const ReplayBatches::Batch& batch = *next_;
  const int64_t step = replay_.StepOfUpdate();
  track_.Switch(Activity::kBackward);
  trainer_->Submit({.inputs = &batches_.inputs(),
                    .rows = batch.rows,
                    .labels = &batch.labels,
                    .learning_rate = LearningRateAt(settings_, step),
                    .target_rate = TargetRate(step)});
  track_.Switch(Activity::kCopies);
  next_ = batches_.Draw();
  track_.Switch(Activity::kBackward);
  trainer_->Finish();
  if (!IsFinite(trainer_->result())) {
    const float reward = std::ranges::max(batch.labels.column<float>(ReplayAlgorithm::kReward), {},
                                          [](float each) { return std::abs(each); });
    BlameHugeValues(0, reward / static_cast<float>(settings_.reward_scale), 1, settings_);
  }
  Count(trainer_->result(), batch.age);
  if (replay_.MayStep()) replay_.updated().Ring();
  if (settings_.replay.priority > 0) batches_.Prioritize(batch, trainer_->outputs());
}

float ReplayUpdater::TargetRate(int64_t step) {
  const int64_t period = step / settings_.target_every.value_or(1);
  return std::exchange(target_period_, period) != period || !settings_.target_every
             ? static_cast<float>(settings_.tau)
             : 0;
}

// In the first actor's record, of which that actor writes none of these.
void ReplayUpdater::Count(const TrainingResult& result, int64_t age) const {
  RequireFinite(result);
  ActorRecord& record = run_.scoreboard.records()[0];
  record.gradients.Add(1);
  record.loss_sum.Add(result.loss);
  for (size_t i = 0; i < statistics_; ++i) record.statistics[i].Add(result.statistics[i]);
  record.statistics[statistics_].Add(result.gradient_norm);
  record.reports.Add(1);
  record.CountUpdate(age);
}

}  // namespace hogpen
