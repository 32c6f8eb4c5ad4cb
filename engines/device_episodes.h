// Episodes that the snapshot's weights play in environments on a GPU, with nothing to learn.
#ifndef HOGPEN_ENGINES_DEVICE_EPISODES_H_
#define HOGPEN_ENGINES_DEVICE_EPISODES_H_

#include <memory>
#include <span>

#include "common/device_environment.h"
#include "common/pending.h"
#include "common/random.h"
#include "engines/program.h"
#include "objectives/returns.h"

namespace hogpen {

struct DeviceEpisodesSpec {
  // Outlives the episodes. It has no formula but `act`, and that draws no noise.
  const Program* program = nullptr;
  std::shared_ptr<const DeviceEnvironment> environment;
  int envs = 1;   // Copies of the environment.
  int steps = 1;  // That each takes for one Submit.
};

// A copy whose episode ends goes on with another. One thread uses this at a time.
class DeviceEpisodes : public Pending {
 public:
  // Blocks until the kernels are compiled. Call it once, before any actor starts.
  virtual void Prepare() = 0;

  // Makes each copy anew, as VectorEnvironment::StartReset would with `key`, and takes the
  // snapshot's normaliser. It blocks.
  virtual void Reset(StreamKey key) = 0;
  virtual void Submit() = 0;

  // These are of the last Submit. The first two are by step, and then by slot.
  virtual std::span<const float> rewards() const = 0;
  virtual std::span<const Ending> endings() const = 0;
  virtual int fault() const = 0;  // As BatchReport::fault.
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_DEVICE_EPISODES_H_
