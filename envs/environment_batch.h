// Several environments of one kind that step together and restart by themselves.
//
// A restart costs no step: the step that ends an episode already shows the next one's start.
// Observations lie end to end, one row per environment.
#ifndef HOGPEN_ENVS_ENVIRONMENT_BATCH_H_
#define HOGPEN_ENVS_ENVIRONMENT_BATCH_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/random.h"
#include "envs/environment.h"

namespace hogpen {

struct Transition {
  Outcome outcome;
  double episode_return = 0;  // So far, this reward included.
};

class EnvironmentBatch {
 public:
  // Environment i draws from the stream `key`, with i added to its index.
  EnvironmentBatch(const EnvironmentKind& kind, int count, StreamKey key);

  void Reset(std::span<std::byte> observations);

  // Steps as many environments as there are actions. Where an episode ends, its last observation
  // goes to that row of `last_observations`; other rows there are left alone.
  void Step(std::span<const int32_t> actions, std::span<Transition> transitions,
            std::span<std::byte> observations, std::span<std::byte> last_observations);

 private:
  struct Member {
    std::unique_ptr<Environment> environment;
    Random random;
    double episode_return = 0;
  };

  std::span<std::byte> Row(std::span<std::byte> rows, size_t index) const {
    return rows.subspan(index * row_bytes_, row_bytes_);
  }

  size_t row_bytes_;
  std::vector<Member> members_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_ENVIRONMENT_BATCH_H_
