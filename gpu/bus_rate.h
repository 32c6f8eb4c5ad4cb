// How fast the bus carries pinned host memory to a GPU. It needs only the driver's library.
#ifndef HOGPEN_GPU_BUS_RATE_H_
#define HOGPEN_GPU_BUS_RATE_H_

#include <optional>

namespace hogpen::gpu {

// Bytes a second, or nothing if the driver refuses. It starts CUDA, so the process cannot fork
// after.
std::optional<double> MeasureBusRate(int gpu);

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_BUS_RATE_H_
