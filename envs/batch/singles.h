// Environments that step one at a time, as a batch: plugins of version 1, and api::Environment.
#ifndef HOGPEN_ENVS_BATCH_SINGLES_H_
#define HOGPEN_ENVS_BATCH_SINGLES_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "envs/batch/batch_environment.h"

namespace hogpen {

// One thread uses an instance at a time.
class SingleEnvironment {
 public:
  SingleEnvironment() = default;
  SingleEnvironment(const SingleEnvironment&) = delete;
  SingleEnvironment& operator=(const SingleEnvironment&) = delete;
  virtual ~SingleEnvironment() = default;

  virtual void Reset(uint64_t seed) = 0;
  // Needs an episode that has not ended.
  virtual SlotStatus Step(int action) = 0;
  virtual void Observe(std::span<std::byte> observation) const = 0;
  virtual void Draw(std::span<uint8_t> /*rgb*/) const {}
};

using SingleFactory = std::function<std::unique_ptr<SingleEnvironment>()>;

BatchSpec SpecOfSingle(ArraySpec observation, int actions);

// `spec` is from SpecOfSingle.
BatchFactory BatchOfSingles(const BatchSpec& spec, SingleFactory make);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_BATCH_SINGLES_H_
