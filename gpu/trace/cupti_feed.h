// Kernels, copies and fills from CUPTI's activity API.
#ifndef HOGPEN_GPU_TRACE_CUPTI_FEED_H_
#define HOGPEN_GPU_TRACE_CUPTI_FEED_H_

#include <memory>

#include "gpu/trace/profiler.h"

namespace hogpen::gpu {

std::unique_ptr<WorkFeed> OpenCuptiFeed(WorkSink sink);

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_TRACE_CUPTI_FEED_H_
