// Between a flat buffer and tensors under the names of a PyTorch state dict.
#ifndef HOGPEN_MODELS_FILES_STATE_DICT_H_
#define HOGPEN_MODELS_FILES_STATE_DICT_H_

#include <span>
#include <string>

#include "models/files/safetensors.h"
#include "models/graph/architecture.h"

namespace hogpen {

// Adds each tensor of `flat` to `file`, with `prefix` before its name. Throws RunError, naming the
// tensor, if a value is not finite.
void StoreTensors(const Architecture& architecture, std::span<const float> flat,
                  const std::string& prefix, TensorFile& file);

// The tensors of `file` that the architecture has. With `head_optional`, those of its heads
// may all be missing. A log_std that hogpen added always may. Throws UsageError, naming them, if
// others are, or do not fit or are not finite.
TensorFile SelectTensors(const Architecture& architecture, const TensorFile& file,
                         bool head_optional);

// The reverse of StoreTensors, by copying, so that `flat` stays shared. Throws UsageError, before
// it changes anything, if a tensor is missing, has another shape or is not finite.
void RestoreTensors(const Architecture& architecture, const TensorFile& file,
                    const std::string& prefix, std::span<float> flat);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_FILES_STATE_DICT_H_
