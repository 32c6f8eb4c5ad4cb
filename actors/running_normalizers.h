// One actor's use of the normalisers that all share.
//
// They stand still during a rollout, which keeps its observations as the model saw them. So
// training starts from the very outputs that acting had.
#ifndef HOGPEN_ACTORS_RUNNING_NORMALIZERS_H_
#define HOGPEN_ACTORS_RUNNING_NORMALIZERS_H_

#include <cstddef>
#include <span>
#include <vector>

#include "actors/task.h"
#include "algorithms/rollout.h"
#include "models/input_normalizer.h"
#include "models/observation_encoder.h"
#include "objectives/moments.h"

namespace hogpen {

class RunningNormalizers {
 public:
  RunningNormalizers(const ActorContext& context, const ObservationEncoder& encoder, int envs);

  bool any() const {
    return model_.observation_moments().features() + model_.return_moments().features() > 0;
  }

  // Standardises rows that have just been encoded. They count in the statistics if `acted_on`.
  void Normalize(std::span<std::byte> rows, bool acted_on);

  // Adds a whole rollout to the shared statistics, and gives it the limit that its rewards had.
  void Publish(Rollout& rollout);
  // Takes the shared statistics up, for the rollout's rewards and for the next one's observations.
  void Refresh(Rollout& rollout);

  // With a replay the statistics are of single rewards, less the zeros.
  void CountReward(float reward);
  // Publishes what has been counted since the last call, and takes the shared statistics up.
  void Exchange();

 private:
  // An input that the statistics are kept of.
  struct Counted {
    int32_t feature;
    int32_t place;  // Among the floats of a row.
  };

  void PublishObservations();
  void PublishRewards();
  void TakeUp();
  // `latest` is what this actor has just published.
  Moments Current(const SharedMoments& shared, const Moments& latest) const;
  float Limit(double growth) const;

  const LearnSettings& settings_;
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
  std::vector<double> discounted_;  // The return so far, of each environment's episode.
  std::vector<double> of_step_;     // Those of one step, less the pending.
  Moments latest_observations_;
  Moments latest_returns_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_RUNNING_NORMALIZERS_H_
