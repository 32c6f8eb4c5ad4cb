#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>

#include "gpu/trace/cupti_feed.h"
#include "gpu/trace/profiler.h"

namespace hogpen::gpu {
namespace {

// These calls only advise a profiler that may not be there, so a failure is not the run's.
void SetCapturing(int gpu, bool capturing) {
  if (cudaSetDevice(gpu) != cudaSuccess) return;
  static_cast<void>(capturing ? cudaProfilerStart() : cudaProfilerStop());
}

constexpr Profiler kProfiler{
    .open_feed = OpenCuptiFeed,
    .set_capturing = SetCapturing,
    .begin_range = [](const char* name) -> uint64_t { return nvtxRangeStartA(name); },
    .end_range = [](uint64_t range) { nvtxRangeEnd(range); }};

}  // namespace
}  // namespace hogpen::gpu

const hogpen::gpu::Profiler* hogpen_profiler() { return &hogpen::gpu::kProfiler; }
