// The one model that all actors use: its weights, optimizer statistics and normalisers, in shared
// memory.
//
// Make it before forking. Any process or thread may then call anything. The floats are read and
// written without locks, which is Hogwild's deliberate race: a reader may see a mix of two updates,
// never a torn float. The buffers never move, so views of them stay valid.
#ifndef HOGPEN_MODELS_SHARED_SHARED_MODEL_H_
#define HOGPEN_MODELS_SHARED_SHARED_MODEL_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "common/process/shared_memory.h"
#include "models/graph/architecture.h"
#include "models/shared/shared_moments.h"

namespace hogpen {

enum class Weights : uint8_t {
  kOnline,    // What actors act with and train.
  kTarget,    // The target network.
  kOpponent,  // Under self-play, a past version of the online ones.
  kSnapshot,  // A still copy, for the learner to evaluate and save.
};
inline constexpr int kWeightSets = 4;

struct NormalizerSpec {
  int actors = 0;
  bool observations = false;
  bool returns = false;
};

class SharedModel {
 public:
  // Buffers of flat_size() floats: the weight sets, then the two moments.
  static constexpr int kBuffers = kWeightSets + 2;

  // Draws the online weights from `seed`, with the distributions that torch.nn uses by default.
  // Everything else starts as zeros.
  SharedModel(Architecture architecture, uint64_t seed, const NormalizerSpec& normalizers = {});

  const Architecture& architecture() const { return architecture_; }

  std::span<float> weights(Weights which) const { return Buffer(static_cast<int>(which)); }
  std::span<float> first_moment() const { return Buffer(kWeightSets); }       // Adam.
  std::span<float> second_moment() const { return Buffer(kWeightSets + 1); }  // Adam, RMSProp.

  // Of the model's inputs, and of the discounted returns of training. These stay on the host.
  const SharedMoments& observation_moments() const { return observations_; }
  const SharedMoments& return_moments() const { return returns_; }
  std::array<const SharedMoments*, 2> normalizers() const { return {&observations_, &returns_}; }
  // Copies the sum of each normaliser to one of its still parts.
  void KeepMoments(SharedMoments::Part copy) const;

  // Whoever writes weights calls MarkChanged once the write is complete. Whoever keeps a derived
  // copy reads version() first, then the weights; that acquire pairs with MarkChanged's release.
  int64_t version(Weights which) const {
    return counters_->versions[static_cast<int>(which)].load(std::memory_order_acquire);
  }
  void MarkChanged(Weights which) const {
    counters_->versions[static_cast<int>(which)].fetch_add(1, std::memory_order_release);
  }

  // Counts an optimizer step and returns its number, from 1, for Adam's bias correction.
  int64_t BeginUpdate() const {
    return counters_->updates.fetch_add(1, std::memory_order_relaxed) + 1;
  }
  void SetUpdates(int64_t updates) const { counters_->updates.store(updates); }
  int64_t updates() const { return counters_->updates.load(std::memory_order_relaxed); }

  // What an adaptive schedule has multiplied the learning rate by.
  float rate_factor() const { return counters_->rate_factor.load(); }
  void SetRateFactor(float factor) const { counters_->rate_factor.store(factor); }

 private:
  struct Counters {
    std::array<std::atomic<int64_t>, kWeightSets> versions;
    std::atomic<int64_t> updates;
    std::atomic<float> rate_factor{1};
  };

  std::span<float> Buffer(int index) const {
    const auto size = static_cast<size_t>(architecture_.flat_size());
    return floats_.items().subspan(index * size, size);
  }

  Architecture architecture_;
  SharedArray<float> floats_;
  SharedArray<Counters> counters_{1};
  SharedMoments observations_;
  SharedMoments returns_;
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_SHARED_SHARED_MODEL_H_
