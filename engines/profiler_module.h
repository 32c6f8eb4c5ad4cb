// The module that reaches CUPTI and NVTX, which only a traced run on a GPU loads.
#ifndef HOGPEN_ENGINES_PROFILER_MODULE_H_
#define HOGPEN_ENGINES_PROFILER_MODULE_H_

#include "gpu/trace/profiler.h"

namespace hogpen {

// Call it after LoadEngine for a GPU, so that both use one CUDA runtime. As after that, the process
// can still fork. Throws RunError if the module cannot be loaded.
const gpu::Profiler& LoadProfiler();

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_PROFILER_MODULE_H_
