#include "engines/cuda/fused/device_replay.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "gpu/cuda_memory.h"

namespace hogpen::fused {
namespace {

constexpr int64_t kMirrorBytes = 16 << 20;

}  // namespace

DeviceReplay::DeviceReplay(const Replay& host, cudaStream_t set_up)
    : host_(host), arena_(set_up), view_(host.view()) {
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

void DeviceReplay::Mirror(cudaStream_t stream) const {
  std::vector<int64_t> newests(static_cast<size_t>(view_.lanes) * ReplayView::kNewestStride);
  gpu::CopyAndWait(newests.data(), view_.newests, std::span(newests).size_bytes(), stream);
  const int64_t size = view_.entry_bytes();
  const int64_t most = std::max<int64_t>(1, kMirrorBytes / size);
  std::vector<std::byte> entries;
  for (int lane = 0; lane < view_.lanes; ++lane) {
    const int64_t newest = newests[static_cast<size_t>(lane) * ReplayView::kNewestStride];
    for (int64_t first = std::max(host_.newest(lane), newest - view_.capacity) + 1;
         first <= newest;) {
      const int64_t count =
          std::min({most, newest - first + 1, view_.capacity - (first % view_.capacity)});
      entries.resize(count * size);
      gpu::CopyAndWait(entries.data(), view_.Entry(lane, first), entries.size(), stream);
      for (int64_t i = 0; i < count; ++i) host_.Restore(lane, first++, &entries[i * size]);
    }
  }
}

}  // namespace hogpen::fused
