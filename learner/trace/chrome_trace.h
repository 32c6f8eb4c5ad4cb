// A run's trace in Chrome's JSON format. docs/tracing.md describes it.
#ifndef HOGPEN_LEARNER_TRACE_CHROME_TRACE_H_
#define HOGPEN_LEARNER_TRACE_CHROME_TRACE_H_

#include <string>
#include <vector>

#include "actors/telemetry/timeline.h"
#include "learner/trace/gpu_trace.h"

namespace hogpen {

struct ChromeTrace {
  std::string gzipped;
  std::vector<std::string> notes;  // What is missing, and why. They are in the trace too.
};

// For after Timeline::Stop. `gpu` may be null. The trace's own notes are added to `notes`.
ChromeTrace ToChromeTrace(const Timeline& timeline, const GpuTrace* gpu,
                          std::vector<std::string> notes);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_TRACE_CHROME_TRACE_H_
