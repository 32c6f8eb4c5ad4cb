#include "engines/cuda/kernels/acting.h"
#include "engines/cuda/kernels/acting_rows.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

HOGPEN_ANY_DEVICE int OutcomeBlocks(const Arrival& arrival) {
  return (arrival.count + kThreads - 1) / kThreads;
}

// The first blocks have a thread for each environment, and the rest one for each word.
template <typename Word>
__global__ void ReceiveKernel(const Arrival __grid_constant__ arrival) {
  __shared__ int step;
  if (static_cast<int>(blockIdx.x) < OutcomeBlocks(arrival)) {
    const StepNumber number = *arrival.number;
    if (ThreadIndex() == 0) *arrival.own_number = number;
    ReceiveOutcomes<Word>(arrival, number, static_cast<int>(ThreadIndex()), arrival.count);
    return;
  }
  if (threadIdx.x == 0) step = arrival.number->step;
  __syncthreads();
  const int64_t index = ThreadIndex() - (int64_t{OutcomeBlocks(arrival)} * kThreads);
  if (index < arrival.count * arrival.observation_bytes / static_cast<int64_t>(sizeof(Word)))
    ObservationWord<Word>(arrival, step, index).Keep();
}

// The first warp acts, and the others pass recurrent states on.
__global__ void ActKernel(const Acting __grid_constant__ job) {
  const BatchView& batch = job.batch;
  const StepNumber number = job.number != nullptr ? *job.number : StepNumber{*job.turn, job.step};
  const int first = static_cast<int>(blockIdx.x * Acting::kEnvsInBlock);
  const int count = Least(+Acting::kEnvsInBlock, job.count - first);
  if (static_cast<int>(threadIdx.x) < count) ActIn(job, job.policy, number, first + threadIdx.x);
  for (int own = first + WarpIndex() - 1;
       WarpIndex() > 0 && number.step < batch.steps && own < first + count;
       own += static_cast<int>(blockDim.x / kWarp) - 1) {
    const float* const state = job.outputs + (int64_t{own + 1} * job.columns) - batch.state;
    float* const next = batch.Flag(batch.Row(number.step + 1, job.first + own));
    float* const last = batch.Flag(batch.LastRow(job.first + own));
    for (int i = Lane(); i <= batch.state; i += kWarp)
      next[i] = last[i] = i == 0 ? 1 : state[i - 1];
  }
  if (job.tickets == nullptr) return;
  __syncthreads();
  if (threadIdx.x > 0) return;
  __threadfence_system();
  job.tickets[blockIdx.x] = number.ticket;
}

}  // namespace

void Receive(const Arrival& arrival, cudaStream_t stream) {
  const int bytes = arrival.word_bytes();
  auto* kernel = bytes == 1 ? ReceiveKernel<WordOf<1>> : ReceiveKernel<WordOf<4>>;
  if (bytes > 4) kernel = bytes == 8 ? ReceiveKernel<WordOf<8>> : ReceiveKernel<WordOf<16>>;
  gpu::Launch(kernel,
              {gpu::Blocks(arrival.count * arrival.observation_bytes / bytes, kThreads) +
               OutcomeBlocks(arrival)},
              arrival, stream);
}

void Act(const Acting& acting, cudaStream_t stream) {
  gpu::Launch(ActKernel,
              {.across = acting.blocks(), .threads = acting.batch.state > 0 ? kThreads : kWarp},
              acting, stream);
}

}  // namespace hogpen::fused
