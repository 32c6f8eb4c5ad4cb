// The engines by name and device.
//
// LibTorch and CUDA live in modules that are loaded only when a run needs them, so a fused run on a
// CPU starts without either.
#ifndef HOGPEN_ENGINES_REGISTRY_H_
#define HOGPEN_ENGINES_REGISTRY_H_

#include <memory>
#include <string>

#include "common/kernel_source.h"
#include "engines/engine.h"

namespace hogpen {

using EngineFactory = std::unique_ptr<Engine> (*)(const EngineSpec&);

// Loads whatever the engine needs, for good, but starts no thread and touches neither OpenMP,
// autograd nor the GPU driver: the process can still fork, and its children share the loaded pages.
// Calling the factory ends that. Throws RunError, saying what to install, if something is missing.
//
// A process that wants `torch` on a GPU loads that before it makes a `torch` engine on the CPU.
EngineFactory LoadEngine(EngineKind kind, bool on_gpu);

// Empty if the source compiles for a GPU. Else the end of a sentence that says why not. The process
// can still fork.
std::string WhyNotCompiled(const KernelSource& source);

// The same for a missing compiler.
std::string WhyNoGpuCompiler();

// Whether this build has the engines for a GPU.
bool BuiltWithCuda();

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_REGISTRY_H_
