// The `fused` engine on a CPU: planned ahead, with vector kernels and no allocation in a step.
//
// It runs any graph without a foreign node, on the calling thread, and its work is done when Submit
// returns. The same inputs and weights give the same bits on one instruction set. See
// docs/cpu-engine.md.
#ifndef HOGPEN_ENGINES_CPU_CPU_ENGINE_H_
#define HOGPEN_ENGINES_CPU_CPU_ENGINE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "engines/cpu/kernels/kernels.h"
#include "engines/engine.h"

namespace hogpen {

enum class InstructionSet : uint8_t { kPortable, kAvx2, kAvx512 };

// What this machine runs, best last.
std::vector<InstructionSet> SupportedInstructionSets();

// Throws UsageError if this machine does not run `instruction_set`.
std::unique_ptr<Engine> MakeCpuEngine(const EngineSpec& spec, InstructionSet instruction_set);
// With the best instruction set, and in the spec's precisions.
std::unique_ptr<Engine> MakeCpuEngine(const EngineSpec& spec);

// Throws UsageError for bfloat16 on a machine without AVX-512 BF16. It uses AMX if it can.
const cpu::Kernels& BestKernels(Precision precision = Precision::kFloat32);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_CPU_CPU_ENGINE_H_
