// Weights in the safetensors format, which PyTorch users load with `safetensors.torch.load_file`.
#ifndef HOGPEN_MODELS_SAFETENSORS_H_
#define HOGPEN_MODELS_SAFETENSORS_H_

#include <span>
#include <string>

#include "models/architecture.h"

namespace hogpen {

// A whole file, with the tensors of the flat buffer `weights` under their state-dict names. The
// format has no checksum, so the metadata holds `crc32` (of the tensor data, in hexadecimal) beside
// `hogpen_format`. Throws RunError, naming the tensor, if a weight is not finite.
std::string ToSafetensors(const Architecture& architecture, std::span<const float> weights);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_SAFETENSORS_H_
