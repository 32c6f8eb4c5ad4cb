// A program's rollout or replay, kept on a GPU from acting to the last update.
//
// It draws the same numbers and takes the same steps as learn.update=sync does on the host. Its
// environments are on the GPU too, or else feeders bring their steps from the host. It keeps the
// normalisers' statistics from where it finds them.
#ifndef HOGPEN_ENGINES_DEVICE_BATCH_H_
#define HOGPEN_ENGINES_DEVICE_BATCH_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/device_environment.h"
#include "common/info_figures.h"
#include "common/pending.h"
#include "common/random.h"
#include "engines/batch_plan.h"
#include "engines/collective.h"
#include "engines/feeder.h"
#include "engines/program.h"
#include "engines/replay/replay.h"
#include "engines/weight_update.h"
#include "objectives/moments.h"
#include "objectives/training_result.h"

namespace hogpen {

// What it points to outlives the batch.
struct DeviceBatchSpec {
  // This rank's slots among those of the ranks that it trains with.
  struct Share {
    int rank = 0;
    int ranks = 1;
    int first = 0;
    int all = 1;
    int most = 1;  // That any rank has.
  };

  const Program* program = nullptr;
  BatchPlan plan;
  int envs = 1;  // Slots.
  Share share;
  int most_updates = 1;  // In an iteration.
  // Whether it trains on a copy, while feeders fill the next batch with the weights from before.
  // They then need not wait for each other: see DeviceBatch::taken.
  bool overlap = false;
  StreamKey key;                 // Of the first slot, for any purpose.
  std::vector<int32_t> counted;  // As ObservationEncoder::Counted.

  // With a plan that has draws: the host's replay, from which its own starts. If there are
  // `mirror_seconds`, it brings that up to date so often, and when it is destroyed.
  const Replay* replay = nullptr;
  std::optional<double> mirror_seconds;

  std::shared_ptr<const DeviceEnvironment> environment;  // Null with feeders.
  // If given, feeders take a byte for each of an observation's floats, and multiply it by this.
  std::optional<float> byte_scale;
  bool fed_on_gpu = false;  // See Feeder::ShareObservations.
};

struct BatchIteration {
  int64_t first = 0;  // The number of its first step in the run.
  int64_t steps = 0;  // How many count, over all ranks that it trains with.
  Coefficients coefficients{};
  // For each minibatch of each epoch, or for each draw from the replay. There may be none.
  std::vector<UpdateRates> updates;
};

struct Episode {
  int64_t step = 0;  // At which it ended.
  double score = 0;
  int64_t length = 0;
};

struct BatchReport {
  static constexpr int kLastEpisodes = 100;

  int updates = 0;
  TrainingResult sums;  // Over those.
  double explained_variance = 0;
  float rate_factor = 1;   // As in SharedModel.
  float rate_factors = 0;  // The sum of those that the updates used.
  int64_t age = 0;         // Of the steps that were drawn from a replay, in updates, on average.
  // The first update whose loss or gradient was not finite, and the largest magnitudes in its
  // batch.
  std::optional<TrainingResult> failure;
  float largest_observation = 0;
  float largest_reward = 0;
  float reward_scale = 1;
  // This batch's own, where they have a normaliser.
  Moments observations;
  Moments returns;

  // The rest is of environments on the GPU.
  int64_t episodes = 0;
  double return_sum = 0;
  std::vector<Episode> last_episodes;  // kLastEpisodes at most, in order.
  float least_reward = 0;
  float most_reward = 0;
  bool terminated = false;  // Whether any did.
  std::vector<InfoFigures> info;
  int fault = 0;  // The code of one that an environment has had.
};

// Any thread may make a feeder, or ask for taken(). The rest is for one thread at a time, and
// Ready() is of the oldest iteration.
class DeviceBatch : public Pending {
 public:
  static constexpr int kMostInFlight = 2;

  // For consecutive slots.
  virtual std::unique_ptr<Feeder> MakeFeeder(int first, int count) = 0;

  // With several ranks, all call this once before the first Submit. From then on they also submit
  // together any iteration that has updates. `channel` outlives those. Returns what carries their
  // sums, for people.
  virtual std::string Join(RankChannel& channel) = 0;

  // Plays the iteration, or takes it from feeders that have all finished, and learns from it. A
  // second may follow before the first is taken, if the environments are on the GPU and
  // KlRule::limit is infinite.
  virtual void Submit(const BatchIteration& iteration) = 0;
  // Ready once the oldest iteration has been played.
  virtual Pending& played() = 0;
  // Once Ready(). Counts the updates in the SharedModel.
  virtual BatchReport Take() = 0;
  // Gives up waiting for other ranks, so that the GPU can be used again.
  virtual void Abandon() = 0;

  // The number of iterations whose reports have been taken. A feeder may begin its next once all
  // its earlier ones are among them, or with overlap all but one.
  virtual int64_t taken() const = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_DEVICE_BATCH_H_
