// The learners of one run, and what they do together. torch.distributed carries it out over Gloo,
// in a Python worker, so the learner starts no thread and can still fork.
//
// Every rank makes the same calls in the same order, from one thread at a time. Each call blocks,
// and throws RunError if a rank is lost or the deadline passes.
#ifndef HOGPEN_LEARNER_RANKS_RANK_GROUP_H_
#define HOGPEN_LEARNER_RANKS_RANK_GROUP_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/config.h"
#include "common/files/descriptor.h"
#include "common/worker/python_worker.h"
#include "engines/collective.h"

namespace hogpen {

// From the variables that torchrun sets; the only rank, without them. Throws UsageError.
Rank RankFromEnvironment();

class RankGroup : public RankChannel {
 public:
  // Waits for all ranks.
  RankGroup(const Config& config, size_t floats);

  // Throws what the constructor would before it waits. It neither listens nor connects.
  static void Check(const Config& config) { const RankGroup group(config, 1, Unjoined{}); }

  const Rank& rank() const { return rank_; }

  // Every rank's message, in their order.
  std::vector<std::string> Gather(std::string_view mine);
  // The same, sooner, for messages of one size.
  std::vector<std::string> GatherAlike(std::string_view mine) override;

  std::span<float> floats() const override;
  // These replace floats() with the sum of all ranks', or with the first rank's.
  void Sum() override;
  void Broadcast();

  // A call may take deadlines.startup until this, and deadlines.ranks after it.
  void EndStartUp() { starting_ = false; }

 private:
  struct Unjoined {};
  RankGroup(const Config& config, size_t floats, Unjoined /*tag*/);

  std::vector<std::string> Send(int32_t request, std::string_view message = {});

  Rank rank_;
  DeadlineSettings deadlines_;
  MappedFile memory_;
  std::optional<PythonWorker> worker_;
  bool starting_ = true;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_RANKS_RANK_GROUP_H_
