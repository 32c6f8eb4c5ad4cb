// Kernels that are compiled for one run.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_GENERATED_KERNELS_H_
#define HOGPEN_ENGINES_CUDA_FUSED_GENERATED_KERNELS_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "common/kernel_source.h"
#include "engines/cuda/kernels/acting_layout.h"
#include "engines/cuda/kernels/tensor.h"
#include "engines/program.h"
#include "gpu/compiling/kernel_library.h"

namespace hogpen::fused {

// `definitions` are in namespace hogpen::fused, with all that engines/cuda/kernels has for them,
// and with hogpen::DeviceSlot if there is an `environment`.
KernelSource WithKernelHeaders(const std::string& definitions,
                               const KernelSource* environment = nullptr);

// A kernel hogpen_NAME that hands its argument to `function`. So many `blocks` must fit on a
// processor. For a member of a gang it is the gang's kernel.
std::string KernelText(std::string_view name, std::string_view argument, std::string_view function,
                       int blocks = 1, int threads = kThreads);

// The kernels hogpen_start and hogpen_step, of an EnvironmentStep.
std::string StartKernelText();
std::string StepKernelText();

// A program's formulas over a rollout.
struct ActingKernels {
  // `more` is source that follows that of its Formulas. Unless it `acts`, that is all there is.
  explicit ActingKernels(const Program& program, bool acts = true, const std::string& more = "",
                         const KernelSource* environment = nullptr);

  void Act(const Acting& job, cudaStream_t stream) const;
  void Reassess(const Reassessment& job, cudaStream_t stream) const;

  std::unique_ptr<gpu::KernelLibrary> library;
  int64_t scratch = 0;  // Floats for each row.
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_GENERATED_KERNELS_H_
