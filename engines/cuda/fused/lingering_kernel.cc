#include "engines/cuda/fused/lingering_kernel.h"

#include <fmt/format.h>

#include <utility>

#include "engines/cuda/fused/generated_kernels.h"
#include "gpu/cuda_error.h"

namespace hogpen::fused {

std::unique_ptr<LingeringKernel> LingeringKernel::Make(const NetworkSpec& network,
                                                       const Lingering& job, int gpu) {
  const std::optional<DensePlan> plan = DensePlan::For(network);
  if (!plan) return nullptr;
  const int64_t blocks = gpu::Blocks(job.arrival.count, plan->block_rows()) *
                         gpu::Blocks(network.rows, job.arrival.count);
  if (blocks > 3 * gpu::CurrentLimits().processors / 2) return nullptr;
  auto library = gpu::KernelLibrary::Load(WithKernelHeaders(
      plan->Source(job.acting.policy) +
      KernelText("linger", "Lingering", fmt::format("Linger<Model, {}>", job.arrival.word_bytes()),
                 /*blocks=*/2)));
  return library ? std::make_unique<LingeringKernel>(network, *plan, job, std::move(library), gpu)
                 : nullptr;
}

LingeringKernel::LingeringKernel(const NetworkSpec& network, const DensePlan& plan,
                                 const Lingering& job, std::unique_ptr<gpu::KernelLibrary> library,
                                 int gpu)
    : weights_(network.weights),
      arena_(network.set_up),
      forms_(arena_),
      library_(std::move(library)),
      kernel_(library_->Find("hogpen_linger")),
      shape_{.across = gpu::Blocks(job.arrival.count, plan.block_rows()),
             .shared_bytes = plan.Shape().shared_bytes},
      gone_(sizeof(uint32_t) * blocks()),
      job_(job),
      stream_(gpu) {
  job_.weights = plan.Bind(forms_);
  job_.served = arena_.Zeros<uint32_t>(blocks());
  job_.gone = gone_.data<uint32_t>();
  // Loading a kernel waits for those that run, so it is done now. With no ticket it soon leaves.
  Start();
  gpu::Check(cudaStreamSynchronize(stream()), "try the model out");
}

void LingeringKernel::Start() {
  const gpu::DeviceScope device(stream_.gpu());
  forms_.Refresh(weights_, stream());
  Launch(/*opens=*/true);
}

void LingeringKernel::Remind(uint32_t ticket) {
  for (int block = 0; block < blocks(); ++block) {
    if (job_.gone[block] == job_.launch && job_.acting.tickets[block] != ticket)
      return Launch(/*opens=*/false);
  }
}

void LingeringKernel::Launch(bool opens) {
  const gpu::DeviceScope device(stream_.gpu());
  ++job_.launch;
  job_.opens = opens;
  gpu::LaunchKernel(kernel_, shape_, &job_, sizeof(job_), stream());
}

}  // namespace hogpen::fused
