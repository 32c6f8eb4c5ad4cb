// Inspects a TorchScript module in a short-lived child, so that this process can still fork.
#ifndef HOGPEN_ENGINES_SCRIPT_PROBE_H_
#define HOGPEN_ENGINES_SCRIPT_PROBE_H_

#include "models/files/safetensors.h"
#include "models/graph/architecture.h"
#include "models/graph/script.h"

namespace hogpen {

// Does what a ScriptInspector does, within `seconds`. It forks, so call it before starting a
// thread.
TensorFile ProbeScript(Script& script, const Shape& input, double seconds);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_SCRIPT_PROBE_H_
