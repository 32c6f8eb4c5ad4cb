// One actor's use of the normalisers that all share.
//
// They stand still during a rollout, which keeps its observations as the model saw them. So
// training starts from the very outputs that acting had.
#ifndef HOGPEN_LEARNER_LOOP_RUNNING_NORMALIZERS_H_
#define HOGPEN_LEARNER_LOOP_RUNNING_NORMALIZERS_H_

#include <cstddef>
#include <span>
#include <vector>

#include "actors/tasks/task.h"
#include "learner/loop/rollout.h"
#include "models/interface/input_normalizer.h"
#include "models/interface/observation_encoder.h"
#include "objectives/moments.h"
#include "objectives/scaling.h"

namespace hogpen {

class RunningNormalizers {
 public:
  RunningNormalizers(const ActorContext& context, const ObservationEncoder& encoder);

  bool any() const {
    return model_.observation_moments().features() + model_.return_moments().features() > 0;
  }

  // Standardises rows that have just been encoded. Those that `counts` go into the statistics.
  void Normalize(std::span<std::byte> rows, bool counts);

  // Adds a whole rollout to the shared statistics, and gives it the limit that its rewards had.
  void Publish(Rollout& rollout);
  // Takes the shared statistics up, for the rollout's rewards and for the next one's observations.
  void Refresh(Rollout& rollout);

  const InputNormalizer& inputs() const { return inputs_; }

 private:
  // An input that the statistics are kept of.
  struct Counted {
    int32_t feature;
    int32_t place;  // Among the floats of a row.
  };

  void PublishObservations();
  void TakeUp();
  // `latest` is what this actor has just published.
  Moments Current(const SharedMoments& shared, const Moments& latest) const;

  const LoopPlan& plan_;
  const SharedModel& model_;
  int actor_;
  std::vector<int32_t> places_;  // From ObservationEncoder::Counted.
  std::vector<Counted> counted_;
  InputNormalizer inputs_;
  bool rough_ = true;  // Whether the observations that are counted now are.
  std::vector<float> winsorized_;
  MomentsBuilder observations_;    // Of `counted_`.
  std::vector<double> distances_;  // Theirs, as in Moments.
  Moments rewards_so_far_;
  MomentsBuilder returns_{1};
  std::vector<RunningReturn> discounted_;
  std::vector<double> of_step_;  // Their samples of one step, less the pending.
  Moments latest_observations_;
  Moments latest_returns_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_RUNNING_NORMALIZERS_H_
