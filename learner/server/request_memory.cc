#include "learner/server/request_memory.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "common/clock.h"

namespace hogpen {
namespace {

constexpr double kSpinSeconds = 0.002;

// Generous, since a page that is never touched costs nothing.
size_t ArenaBytes(int groups, const ActorDemand& demand, const Architecture& architecture) {
  constexpr size_t kPredictors = 4;
  const size_t predictor =
      demand.predicted_rows * (sizeof(RemoteRows) + (architecture.outputs() * sizeof(float)));
  const size_t trainer =
      demand.trained_rows == 0
          ? 0
          : demand.label_bytes +
                (((2 * demand.trained_rows) + (2 * architecture.flat_size())) * sizeof(float));
  const size_t pages =
      (demand.input_bytes + (kPredictors * predictor) + trainer) / RequestMemory::kPage;
  // Each buffer and array is rounded up to whole pages.
  return groups * (pages + ActorRequests::kCapacity) * RequestMemory::kPage;
}

}  // namespace

RequestMemory::RequestMemory(int actors, int groups, const ActorDemand& demand,
                             const Architecture& architecture, bool spin)
    : spin_(spin),
      arena_bytes_(ArenaBytes(groups, demand, architecture)),
      arenas_(actors * arena_bytes_),
      actors_(actors) {}

void RequestMemory::Await(Doorbell& bell, const std::function<bool()>& done, double seconds) const {
  const double began = Now();
  while (spin_ && Now() - began < std::min(seconds, kSpinSeconds)) {
    if (done()) return;
    std::this_thread::yield();
  }
  const std::chrono::duration<double> left(seconds - (Now() - began));
  if (left.count() > 0) bell.Wait(done, std::chrono::ceil<std::chrono::nanoseconds>(left));
}

}  // namespace hogpen
