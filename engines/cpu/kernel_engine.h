// The Engine interface over tables of kernels.
#ifndef HOGPEN_ENGINES_CPU_KERNEL_ENGINE_H_
#define HOGPEN_ENGINES_CPU_KERNEL_ENGINE_H_

#include <memory>

#include "engines/cpu/gradient_part.h"
#include "engines/cpu/kernels/kernels.h"
#include "engines/engine.h"

namespace hogpen::cpu {

struct KernelChoice {
  const Kernels& optimizer;
  const Kernels& predictor;
  const Kernels& trainer;
};

// This machine must run `kernels`.
std::unique_ptr<Engine> MakeKernelEngine(const EngineSpec& spec, const KernelChoice& kernels);
inline std::unique_ptr<Engine> MakeKernelEngine(const EngineSpec& spec, const Kernels& kernels) {
  return MakeKernelEngine(spec, {kernels, kernels, kernels});
}

// As that engine's trainer for GradientUse::kExport without clipping, but it writes to `part`,
// which outlives it. Its gradient's norm only tells whether that is finite.
std::unique_ptr<Trainer> MakePartTrainer(const EngineSpec& engine, const KernelChoice& kernels,
                                         const TrainerSpec& spec, const GradientPart& part);

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_KERNEL_ENGINE_H_
