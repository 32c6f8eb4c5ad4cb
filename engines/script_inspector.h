// What the registry and libhogpen_torch.so agree on, for looking into a TorchScript module.
#ifndef HOGPEN_ENGINES_SCRIPT_INSPECTOR_H_
#define HOGPEN_ENGINES_SCRIPT_INSPECTOR_H_

#include "models/files/safetensors.h"
#include "models/graph/architecture.h"
#include "models/graph/script.h"

namespace hogpen {

// Runs script.archive on rows of shape `input`, fills in the rest of `script`, and returns its
// state dict. Throws UsageError, saying why, if it cannot be used. The process cannot fork
// afterwards.
using ScriptInspector = TensorFile (*)(Script& script, const Shape& input);

// Loads LibTorch, for good.
ScriptInspector LoadScriptInspector();

}  // namespace hogpen

extern "C" hogpen::ScriptInspector hogpen_script_inspector();

#endif  // HOGPEN_ENGINES_SCRIPT_INSPECTOR_H_
