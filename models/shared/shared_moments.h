// The statistics of a normaliser that all actors share.
//
// Make it before forking. Each actor has a part that only it writes, and a reader merges the parts,
// so no one takes a lock. A part has two copies and changes by switching them: a writer that dies
// leaves it whole.
#ifndef HOGPEN_MODELS_SHARED_SHARED_MOMENTS_H_
#define HOGPEN_MODELS_SHARED_SHARED_MOMENTS_H_

#include <atomic>
#include <cstdint>
#include <span>

#include "common/process/shared_memory.h"
#include "objectives/moments.h"

namespace hogpen {

class SharedMoments {
 public:
  // Each of these has one writer at a time, in the learner.
  enum Part : uint8_t {
    kSnapshot,    // A still copy of the sum, which goes with the snapshot's weights.
    kSettled,     // A copy of the sum as it was between the last two rounds of lockstep.
    kInherited,   // From a checkpoint or the initial weights.
    kOtherRanks,  // What their actors have added.
    kFirstActor,
  };

  // With no features, the normaliser is off.
  SharedMoments(int actors, int64_t features);

  int64_t features() const { return features_; }

  void Add(int actor, const Moments& moments) const;
  // Of this rank's actors, and of everything.
  Moments OwnSum() const { return SumFrom(kFirstActor); }
  Moments Sum() const { return SumFrom(kInherited); }

  Moments Get(int part) const;
  void Set(int part, const Moments& moments) const;
  // Sets what is inherited, and both copies of the sum. Before any actor starts.
  void Inherit(const Moments& moments) const;

 private:
  Moments SumFrom(int first) const;
  std::span<double> Copy(int part, uint64_t version) const;

  int64_t features_;
  int64_t copy_size_;
  SharedArray<std::atomic<uint64_t>> versions_;
  SharedArray<double> values_;
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_SHARED_SHARED_MOMENTS_H_
