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

  // Adds a whole rollout to the shared statistics.
  void Publish(const Rollout& rollout);
  // Takes those up, for the rollout's rewards and for the next one's observations.
  void Refresh(Rollout& rollout);
  // The same two, for the observations alone.
  void PublishObservations();
  void RefreshObservations();

 private:
  // `latest` is what this actor has just published.
  Moments Current(const SharedMoments& shared, const Moments& latest) const;

  const LearnSettings& settings_;
  const SharedModel& model_;
  int actor_;
  std::vector<bool> continuous_;
  InputNormalizer inputs_;
  MomentsBuilder observations_;
  MomentsBuilder returns_{1};
  std::vector<double> discounted_;  // The return so far, of each environment's episode.
  std::vector<double> of_step_;     // Those of one step, less the pending.
  Moments latest_observations_;
  Moments latest_returns_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_RUNNING_NORMALIZERS_H_
