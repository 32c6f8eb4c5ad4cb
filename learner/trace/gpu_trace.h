// The kernels and copies in a trace's window, from every process of the run that uses the GPU.
#ifndef HOGPEN_LEARNER_TRACE_GPU_TRACE_H_
#define HOGPEN_LEARNER_TRACE_GPU_TRACE_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "actors/telemetry/shared_log.h"
#include "actors/telemetry/timeline.h"
#include "gpu/device.h"
#include "gpu/trace/profiler.h"

namespace hogpen {

// Make it before forking. It is in shared memory, and has no locks.
class GpuTrace {
 public:
  struct Span {
    Period period;
    int64_t bytes = 0;
    int process = 0;  // An actor's index, or kLearner.
    uint32_t stream = 0;
    int name = 0;  // For Name().
    gpu::WorkKind kind = gpu::WorkKind::kKernel;
  };

  static constexpr int kLearner = -1;
  static constexpr int64_t kMaxSpans = 1'000'000;

  // `timeline` and `profiler` outlive this.
  GpuTrace(const Timeline& timeline, const gpu::Profiler& profiler, int gpu);

  // Records the calling process, on a thread of its own, until the window or the scope ends. Call
  // it after the process's last fork and before it uses CUDA. If CUPTI refuses, Notes() says so.
  [[nodiscard]] std::unique_ptr<gpu::Scope> Record(int process) const;

  // After Timeline::Stop, gives every process a few seconds to hand its records over.
  void AwaitRecords() const;

  std::vector<Span> Spans() const { return spans_.Read(); }
  std::string Name(const Span& span) const;
  int64_t dropped() const { return spans_.dropped() + shared_->lost.load(); }
  // What is missing, and why.
  std::vector<std::string> Notes() const;

 private:
  class Recorder;

  using Text = std::array<char, 192>;

  struct Shared {
    std::atomic<int> recording;  // Processes.
    std::atomic<int64_t> lost;
  };

  static Text ToText(std::string_view text);

  const Timeline& timeline_;
  const gpu::Profiler& profiler_;
  int gpu_;
  SharedArray<Shared> shared_{1};
  SharedLog<Span> spans_{kMaxSpans};
  SharedLog<Text> names_;
  SharedLog<Text> refusals_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_TRACE_GPU_TRACE_H_
