// NVIDIA's profiling interfaces, as code that does not link CUDA sees them.
#ifndef HOGPEN_GPU_TRACE_PROFILER_H_
#define HOGPEN_GPU_TRACE_PROFILER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

namespace hogpen::gpu {

enum class WorkKind : uint8_t { kKernel, kCopy, kFill };

// Something that a GPU has done.
struct Work {
  WorkKind kind = WorkKind::kKernel;
  std::string_view name;  // A kernel's is mangled.
  int64_t begin = 0;      // Nanoseconds on std::chrono::steady_clock, as is `end`.
  int64_t end = 0;
  uint32_t stream = 0;
  int64_t bytes = 0;
};

// Called from any thread, one call at a time.
using WorkSink = std::function<void(const Work&)>;

// Reports the work of this process's streams. It starts enabled. One thread calls it at a time.
class WorkFeed {
 public:
  WorkFeed() = default;
  WorkFeed(const WorkFeed&) = delete;
  WorkFeed& operator=(const WorkFeed&) = delete;
  virtual ~WorkFeed() = default;

  // Whether work submitted from now on is reported. Throws RunError if CUPTI refuses.
  virtual void SetEnabled(bool enabled) = 0;
  // Reports all the work that has finished. Returns how many records CUPTI has lost so far.
  virtual int64_t Flush() = 0;
};

// Any thread may call anything. A process that has called something must not fork.
struct Profiler {
  // One at a time in a process, best made before it uses CUDA. Throws RunError if CUPTI refuses.
  std::unique_ptr<WorkFeed> (*open_feed)(WorkSink sink);
  // cudaProfilerStart or cudaProfilerStop.
  void (*set_capturing)(int gpu, bool capturing);
  // NVTX ranges, which need not nest.
  uint64_t (*begin_range)(const char* name);
  void (*end_range)(uint64_t range);
};

}  // namespace hogpen::gpu

// The entry point of libhogpen_trace.so.
extern "C" const hogpen::gpu::Profiler* hogpen_profiler();  // NOLINT(readability-identifier-naming)

#endif  // HOGPEN_GPU_TRACE_PROFILER_H_
