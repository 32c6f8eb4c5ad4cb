// The device for a program that is to run with or without a GPU, and in a CPU-only build.
#ifndef HOGPEN_GPU_DEFAULT_DEVICE_H_
#define HOGPEN_GPU_DEFAULT_DEVICE_H_

#include <memory>

#include "gpu/torch_device.h"

namespace hogpen::gpu {

// The calling thread's current GPU if there is one, else the CPU. The process cannot fork after it.
std::unique_ptr<TorchDevice> MakeDefaultDevice();

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_DEFAULT_DEVICE_H_
