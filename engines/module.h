// What the registry and a module that it loads agree on.
#ifndef HOGPEN_ENGINES_MODULE_H_
#define HOGPEN_ENGINES_MODULE_H_

#include "engines/registry.h"

// Each module defines this. It only picks a function, so the process can still fork afterwards.
extern "C" hogpen::EngineFactory hogpen_engine_factory();
// And that of `fused` on a GPU these, for WhyNotCompiled and WhyNoGpuCompiler.
extern "C" void hogpen_try_source(const hogpen::KernelSource& source, std::string& obstacle);
extern "C" void hogpen_try_compiler(std::string& obstacle);

#endif  // HOGPEN_ENGINES_MODULE_H_
