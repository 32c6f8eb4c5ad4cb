// What ranks do together, for a batch that each keeps on its GPU.
#ifndef HOGPEN_ENGINES_COLLECTIVE_H_
#define HOGPEN_ENGINES_COLLECTIVE_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hogpen {

// On the host. Every rank makes the same calls in the same order, from one thread at a time. Each
// call blocks, and throws RunError if a rank is lost or its deadline passes.
class RankChannel {
 public:
  RankChannel() = default;
  RankChannel(const RankChannel&) = delete;
  RankChannel& operator=(const RankChannel&) = delete;
  virtual ~RankChannel() = default;

  // Every rank's message, in their order. They are of one size.
  virtual std::vector<std::string> GatherAlike(std::string_view mine) = 0;
  // As many as the model has weights, at least.
  virtual std::span<float> floats() const = 0;
  // Replaces those with the sum of all ranks'.
  virtual void Sum() = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_COLLECTIVE_H_
