#include "gpu/default_device.h"

namespace hogpen::gpu {

std::unique_ptr<TorchDevice> MakeDefaultDevice() { return std::make_unique<TorchDevice>(); }

}  // namespace hogpen::gpu
