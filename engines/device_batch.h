// A batch of on-policy learning that stays on a GPU from acting to its last update.
//
// It draws the same numbers and takes the same steps as learn.update=sync does on the host. Its
// environments are on the GPU too, or else feeders bring their steps from the host. It changes the
// online weights alone, and keeps the normalisers' statistics from where it finds them.
#ifndef HOGPEN_ENGINES_DEVICE_BATCH_H_
#define HOGPEN_ENGINES_DEVICE_BATCH_H_

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/kernel_source.h"
#include "common/pending.h"
#include "common/random.h"
#include "objectives/moments.h"
#include "objectives/objective.h"
#include "objectives/returns.h"
#include "objectives/training_result.h"

namespace hogpen {

// What an algorithm does with a batch. With an ActionValueLoss it acts epsilon-greedily, and else
// it samples. The rewards' normaliser changes the scale of the returns, and a loss's threshold.
struct BatchRecipe {
  Objective objective;
  ReturnRule returns;
  float epsilon = 0;
  float target_kl = INFINITY;
};

struct DeviceBatchSpec {
  int envs = 1;
  int steps = 1;
  int sequence = 1;
  int minibatches = 1;
  int epochs = 1;
  float max_norm = 0;
  double gamma = 1;  // For the rewards' normaliser.
  bool normalize_advantages = false;
  // Whether it trains on a copy, while feeders fill the next batch with the weights from before.
  // They then need not wait for each other: see DeviceBatch::taken. PPO corrects for that lag.
  bool overlap = false;
  Distribution policy;
  Objective objective;
  StreamKey key;                 // Of the first environment, for any purpose.
  std::vector<int32_t> counted;  // As ObservationEncoder::Counted.
  // Defines hogpen::DeviceSlot, as envs/source/device_source.h says. Null with feeders.
  const KernelSource* environment = nullptr;
  size_t slot_bytes = 0;
  bool scales_actions = true;  // As Leaf::scaled, for that environment.
  // If given, feeders take a byte for each of an observation's floats, and multiply it by this.
  std::optional<float> byte_scale;
  // Whether feeders take observations from the GPU's memory: see BatchFeeder::ShareObservations.
  bool fed_on_gpu = false;
};

struct BatchTurn {
  int64_t first = 0;  // The number of its first step in the run.
  int64_t steps = 0;  // How many count. Unless that is all, nothing is learned from them.
  float learning_rate = 0;
  BatchRecipe recipe;
};

struct Episode {
  int64_t step = 0;  // At which it ended.
  double score = 0;
  int64_t length = 0;
};

struct BatchReport {
  int updates = 0;
  TrainingResult sums;  // Over those.
  double explained_variance = 0;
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

  static constexpr int kLastEpisodes = 100;
};

// Acts for consecutive environments of the batch. Its memory is the caller's while it is Ready().
class BatchFeeder : public Pending {
 public:
  // With RolloutColumns, and a row for each environment. Submit takes the masks of its step and the
  // rewards and endings of the one before, and gives the choices and samples. As many rows follow,
  // for the masks of the last observations.
  virtual const Table& table() const = 0;
  // For the next Submit, end to end: not normalised, and without a recurrent state. The last ones
  // are read where an episode was truncated.
  virtual std::span<std::byte> observations() = 0;
  virtual std::span<std::byte> last_observations() const = 0;
  // With fed_on_gpu those two are empty. This is the CUDA IPC handle of both, end to end.
  virtual std::array<std::byte, 64> ShareObservations() const = 0;

  // For each `step` in turn, up to the spec's number of them, at which nothing is chosen.
  virtual void Submit(const BatchTurn& turn, int step) = 0;
};

// Any thread may make a feeder, or ask for taken(). The rest is for one thread, and Ready() is of
// the oldest turn.
class DeviceBatch : public Pending {
 public:
  static constexpr int kMostTurns = 2;

  virtual std::unique_ptr<BatchFeeder> MakeFeeder(int first, int count) = 0;

  // Plays the turn, or takes it from feeders that have all finished, and learns from it. A second
  // turn may follow before the first is taken, if the environments are on the GPU and there is no
  // target_kl.
  virtual void Submit(const BatchTurn& turn) = 0;
  // Ready once the oldest turn has been played.
  virtual Pending& played() = 0;
  // Once Ready(). Counts the updates in the SharedModel.
  virtual BatchReport Take() = 0;
  // So many turns have been. A feeder may begin its next once all its earlier ones are among them,
  // or with overlap all but one.
  virtual int64_t taken() const = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_DEVICE_BATCH_H_
