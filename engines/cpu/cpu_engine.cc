#include "engines/cpu/cpu_engine.h"

#include <algorithm>
#include <string>

#include "common/error.h"
#include "common/machine/machine.h"
#include "engines/cpu/bfloat16/products.h"
#include "engines/cpu/kernel_engine.h"
#include "engines/cpu/kernels/kernels.h"

namespace hogpen {
namespace {

const cpu::Kernels& KernelsFor(InstructionSet instruction_set) {
  switch (instruction_set) {
    case InstructionSet::kAvx512:
      return cpu::avx512::kKernels;
    case InstructionSet::kAvx2:
      return cpu::avx2::kKernels;
    case InstructionSet::kPortable:
      break;
  }
  return cpu::portable::kKernels;
}

}  // namespace

// The features are those that kernels/BUILD.bazel enables.
std::vector<InstructionSet> SupportedInstructionSets() {
  __builtin_cpu_init();  // A static initializer may call this before the runtime's own has run.
  std::vector<InstructionSet> sets = {InstructionSet::kPortable};
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return sets;
  sets.push_back(InstructionSet::kAvx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    sets.push_back(InstructionSet::kAvx512);
  }
  return sets;
}

std::unique_ptr<Engine> MakeCpuEngine(const EngineSpec& spec, InstructionSet instruction_set) {
  const std::vector<InstructionSet> supported = SupportedInstructionSets();
  if (std::ranges::find(supported, instruction_set) == supported.end()) {
    throw UsageError(std::string("this CPU cannot run the ") + KernelsFor(instruction_set).name +
                     " kernels; the best it can are the " + KernelsFor(supported.back()).name +
                     " ones");
  }
  return cpu::MakeKernelEngine(spec, KernelsFor(instruction_set));
}

const cpu::Kernels& BestKernels(Precision precision) {
  if (precision == Precision::kFloat32) return KernelsFor(SupportedInstructionSets().back());
  if (!__builtin_cpu_supports("avx512bf16"))
    throw UsageError("on this CPU the fused engine has only float32, as it lacks AVX-512 BF16");
  static const cpu::Kernels kRounding = cpu::amx::RoundingKernels(
      EnableAmx() ? cpu::Bfloat16Unit::kAmx : cpu::Bfloat16Unit::kVectors);
  return kRounding;
}

std::unique_ptr<Engine> MakeCpuEngine(const EngineSpec& spec) {
  return cpu::MakeKernelEngine(
      spec, {BestKernels(), BestKernels(spec.precision), BestKernels(spec.training_precision)});
}

}  // namespace hogpen
