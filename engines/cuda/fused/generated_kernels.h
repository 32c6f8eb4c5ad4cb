// The source of kernels that are compiled for one run.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_GENERATED_KERNELS_H_
#define HOGPEN_ENGINES_CUDA_FUSED_GENERATED_KERNELS_H_

#include <string>
#include <string_view>

#include "common/kernel_source.h"

namespace hogpen::fused {

// `definitions` are in namespace hogpen::fused, with all that engines/cuda/kernels has for them,
// and with hogpen::DeviceSlot if there is an `environment`.
KernelSource WithKernelHeaders(const std::string& definitions,
                               const KernelSource* environment = nullptr);

// A kernel hogpen_NAME that hands its argument to `function`. So many `blocks` must fit on a
// processor.
std::string KernelText(std::string_view name, std::string_view argument, std::string_view function,
                       int blocks = 1);

// The kernel hogpen_step, of an EnvironmentStep.
std::string StepKernelText();

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_GENERATED_KERNELS_H_
