// The Engine interface over one table of kernels.
#ifndef HOGPEN_ENGINES_CPU_KERNEL_ENGINE_H_
#define HOGPEN_ENGINES_CPU_KERNEL_ENGINE_H_

#include <memory>

#include "engines/cpu/kernels/kernels.h"
#include "engines/engine.h"

namespace hogpen::cpu {

// This machine must run `kernels`.
std::unique_ptr<Engine> MakeKernelEngine(const EngineSpec& spec, const Kernels& kernels);

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_KERNEL_ENGINE_H_
