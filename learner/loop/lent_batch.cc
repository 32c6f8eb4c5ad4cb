#include "learner/loop/lent_batch.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "actors/exchange/caller_batch.h"
#include "actors/exchange/until.h"
#include "learner/loop/host_feeder.h"
#include "learner/reducers/barrier.h"

namespace hogpen {
namespace {

class LentBatch : public Batch {
 public:
  LentBatch(const ActorContext& context, const ModelInterface& interface)
      : context_(context),
        caller_(*context.loop->caller),
        input_(context.loop->program.model.input()),
        runs_(input_.Runs()),
        share_(context.share()),
        barrier_(context),
        normalizers_(context, interface.observations),
        feeder_(context, normalizers_),
        rollout_(context, share_.count),
        starts_(share_.count, 1) {}

  Feeder* feeder() override { return &feeder_; }

  // The others wait for the first at the barrier.
  Routine Begin(Iteration& iteration, int64_t /*taken*/) override {
    if (context_.index == 0) {
      context_.track().Switch(Activity::kWaiting);
      Until asked(caller_.requests(), [&] { return caller_.asked(); });
      co_yield asked;
      TakeWeights();
    }
    co_yield barrier_.Begin(iteration);
    feeder_.Fill(rollout_);
  }

  Routine Learn(const Iteration& /*iteration*/) override {
    context_.track().Switch(Activity::kCopies);
    const Trajectories steps = rollout_.view.trajectories(false, false);
    for (int env = 0; env < steps.envs; ++env) LambdaReturns(rollout_.returns, steps, env);
    for (int step = 0; step < steps.steps; ++step) Publish(step);
    // For the supervisor, this is a run that has worked.
    context_.record().gradients.Add(1);
    co_yield barrier_.Sum();
    if (context_.index == 0 && !barrier_.abandoned()) caller_.Give();
  }

  void Tend() override {}
  Routine Finish() override { return {}; }

 private:
  using enum CallerBatch::Field;

  // The caller writes only its module's.
  void TakeWeights() {
    const SharedModel& model = context_.engine.model();
    if (weights_.empty())
      weights_.assign(model.weights(Weights::kOnline).begin(),
                      model.weights(Weights::kOnline).end());
    for (const Parameter& parameter : model.architecture().graph().parameters()) {
      if (parameter.role != Parameter::kBody || parameter.parts.empty()) continue;
      std::copy_n(&caller_.weights()[parameter.slot.offset], parameter.slot.size,
                  &weights_[parameter.slot.offset]);
    }
    context_.engine.SetWeights(Weights::kOnline, weights_);
  }

  // As the model sees it.
  void ToFloats(const std::byte* row, float* to) const {
    for (const InputRun& run : runs_) {
      const auto convert = [&]<typename T>(const T* from) {
        to = std::transform(from, from + run.size, to, [&](T value) { return run.scale * value; });
      };
      run.type == InputType::kUint8 ? convert(reinterpret_cast<const uint8_t*>(row + run.offset))
                                    : convert(reinterpret_cast<const float*>(row + run.offset));
    }
  }

  void Publish(int step) {
    const Table& to = caller_.table();
    const RolloutView& view = rollout_.view;
    const int64_t first = view.Index(step, 0);
    const int64_t there = (step * share_.in_rank) + share_.first_in_rank;
    const auto copy = [&](CallerBatch::Field field, const Table& from, int column) {
      std::copy(from.row<std::byte>(column, first), from.row<std::byte>(column, first + view.envs),
                to.row<std::byte>(field, there));
    };
    for (const auto& [field, column] : {std::pair(kSample, Rollout::kSample),
                                        {kMask, Rollout::kMask},
                                        {kReward, Rollout::kReward},
                                        {kValue, Rollout::kValue},
                                        {kTarget, Rollout::kTarget},
                                        {kAdvantage, Rollout::kAdvantage}})
      copy(field, rollout_.table, column);
    copy(kInfo, rollout_.outcomes, Rollout::kInfo);
    copy(kEpisodeReturn, rollout_.outcomes, Rollout::kScore);
    if (const Column& column = to.columns()[kLogProbability]; column.width > 0)
      copy(kLogProbability, rollout_.table, rollout_.table.Find(column.name));
    std::copy(view.table.row<int32_t>(Rollout::kChoices, first),
              view.table.row<int32_t>(Rollout::kChoices, first + view.envs),
              to.row<int64_t>(kChoices, there));
    for (int env = 0; env < view.envs; ++env) {
      const Ending ending = view.endings()[first + env];
      const int64_t row = there + env;
      ToFloats(view.Row(step, env), to.row<float>(kObservation, row));
      ToFloats(rollout_.outcomes.row<std::byte>(Rollout::kNext, first + env),
               to.row<float>(kNextObservation, row));
      *to.row<bool>(kTerminated, row) = ending == Ending::kTerminated;
      *to.row<bool>(kTruncated, row) = ending == Ending::kTruncated;
      *to.row<bool>(kValid, row) = ending != Ending::kPending;
      *to.row<bool>(kEpisodeStart, row) = starts_[env] != 0;
      if (ending != Ending::kPending) starts_[env] = ending != Ending::kNone ? 1 : 0;
      if (ending == Ending::kPending) *to.row<float>(kEpisodeReturn, row) = NAN;
      const float* const flag = view.Flag(view.Row(step, env));
      for (int i = 0; i < view.state; ++i)
        to.row<float>(kState, row)[i] = *flag == 0 ? 0 : flag[1 + i];
    }
  }

  ActorContext context_;
  const CallerBatch& caller_;
  const InputSpec& input_;
  std::vector<InputRun> runs_;
  EnvironmentShare share_;
  Barrier barrier_;
  RunningNormalizers normalizers_;
  HostFeeder feeder_;
  Rollout rollout_;
  std::vector<uint8_t> starts_;  // Whether each slot's next step is the first of an episode.
  std::vector<float> weights_;
};

}  // namespace

std::unique_ptr<Batch> MakeLentBatch(const ActorContext& context, const ModelInterface& interface) {
  return std::make_unique<LentBatch>(context, interface);
}

}  // namespace hogpen
