#include "engines/cuda/fused/device_replay.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <future>
#include <span>
#include <utility>
#include <vector>

#include "common/machine/cpu_affinity.h"
#include "gpu/cuda_memory.h"
#include "gpu/cuda_stream.h"

namespace hogpen::fused {
namespace {

// Few enough that a copy holds up no launch for long.
constexpr int64_t kMirrorBytes = 1 << 20;

int64_t NewestOf(std::span<const int64_t> newests, int lane) {
  return newests[static_cast<size_t>(lane) * ReplayView::kNewestStride];
}

}  // namespace

DeviceReplay::DeviceReplay(const Replay& host, int gpu, cudaStream_t set_up)
    : host_(host), gpu_(gpu), arena_(set_up), view_(host.view()) {
  const ReplayView& from = host.view();
  view_.entries = arena_.Zeros<std::byte>(from.lanes * from.capacity * from.entry_bytes());
  view_.newests = arena_.Copy(
      std::vector(from.newests, from.newests + (int64_t{from.lanes} * ReplayView::kNewestStride)));
  for (int lane = 0; lane < from.lanes; ++lane) {
    if (from.newest(lane) == 0) continue;
    gpu::CopyAndWait(view_.Entry(lane, 0), from.Entry(lane, 0),
                     std::min(from.newest(lane) + 1, from.capacity) * from.entry_bytes(), set_up);
  }
}

void DeviceReplay::StartMirror(cudaStream_t stream, std::launch policy) {
  FinishMirror();
  std::vector<int64_t> newests(static_cast<size_t>(view_.lanes) * ReplayView::kNewestStride);
  gpu::CopyAndWait(newests.data(), view_.newests, std::span(newests).size_bytes(), stream);
  room_ = view_.capacity;
  for (int lane = 0; lane < view_.lanes; ++lane)
    room_ = std::min(room_, view_.capacity - (NewestOf(newests, lane) - host_.newest(lane)));
  mirror_ = std::async(policy, [this, newests = std::move(newests)] {
    Unpin();
    Mirror(newests);
  });
}

void DeviceReplay::MakeRoom(int64_t steps) {
  // A step may add the stacks of a last observation and of a first one.
  room_ -= steps * 2 * view_.stack;
  if (room_ < 0) FinishMirror();
}

void DeviceReplay::FinishMirror() {
  if (mirror_.valid()) mirror_.get();
}

void DeviceReplay::Mirror(std::span<const int64_t> newests) const {
  const gpu::DeviceScope device(gpu_);
  const gpu::CudaStream stream(gpu_);
  const int64_t size = view_.entry_bytes();
  const int64_t most = std::max<int64_t>(1, kMirrorBytes / size);
  std::vector<std::byte> entries;
  for (int lane = 0; lane < view_.lanes; ++lane) {
    const int64_t newest = NewestOf(newests, lane);
    for (int64_t first = std::max(host_.newest(lane), newest - view_.capacity) + 1;
         first <= newest;) {
      const int64_t count =
          std::min({most, newest - first + 1, view_.capacity - (first % view_.capacity)});
      entries.resize(count * size);
      gpu::CopyAndWait(entries.data(), view_.Entry(lane, first), entries.size(), stream.handle());
      for (int64_t i = 0; i < count; ++i) host_.Restore(lane, first++, &entries[i * size]);
    }
  }
}

}  // namespace hogpen::fused
