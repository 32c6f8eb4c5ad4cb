// A feeder's steps with a dense network, in a kernel that waits a moment for each.
//
// A launch takes longer than such a step, and all feeders queue for the driver. So each block polls
// the feeder's memory for the next ticket. It never waits for long: it leaves, and is launched
// again.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_LINGERING_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_LINGERING_H_

#include "engines/cuda/kernels/acting_rows.h"
#include "engines/cuda/kernels/dense_network.h"

namespace hogpen::fused {

// About a quarter of a millisecond.
inline constexpr int64_t kLingeringCycles = 400'000;

template <typename Model, int kWordBytes>
__device__ void Linger(const Lingering& job) {
  using Network = Dense<Model>;
  using Word = WordOf<kWordBytes>;
  static constexpr Distribution kPolicy = Model::Policy();
  constexpr int kWords = Model::kFeatures * sizeof(typename Model::Stored) / kWordBytes;
  constexpr int kAtOnce = Least(8, ((Model::kRows * kWords) + kThreads - 1) / kThreads);
  __shared__ uint32_t newest;
  __shared__ int64_t memory[sizeof(StepNumber) / 8];
  auto& told = reinterpret_cast<StepNumber&>(memory);
  const Arrival& arrival = job.arrival;
  const BatchView& batch = arrival.batch;
  const int first = blockIdx.x * Model::kRows;
  const int count = Least(Model::kRows, arrival.count - first);
  const int own = first + threadIdx.x;
  uint32_t served = job.served[blockIdx.x];
  for (int step = 0; step < batch.steps;) {
    if (threadIdx.x == 0) {
      const volatile uint32_t& ticket = arrival.number->ticket;
      uint32_t seen = ticket;
      for (const int64_t began = clock64(); seen == served && clock64() - began < kLingeringCycles;) {
        for (const int64_t asked = clock64(); clock64() - asked < job.pause;) {}
        seen = ticket;
      }
      // Pairs with the host's release of the ticket.
      __threadfence_system();
      newest = seen;
      told = *arrival.number;
    }
    __syncthreads();
    if (newest == served) break;
    const StepNumber number = told;
    if (number.step == 0 && !job.opens) break;
    served = newest;
    step = number.step;

    for (int word = threadIdx.x; word < count * kWords; word += kAtOnce * kThreads) {
      ObservationWord<Word> words[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (word + (i * kThreads) < count * kWords)
          words[i] = {arrival, step, (int64_t{first} * kWords) + word + (i * kThreads)};
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (word + (i * kThreads) < count * kWords) words[i].Keep();
      }
    }
#pragma unroll 1
    for (int last = __syncthreads_or(ReceiveOutcomes<Word>(arrival, number, own, first + count));
         last >= 0; --last) {
      Network::Fill(job.weights.scaling, [&](int row, int feature) -> float {
        if (row >= count) return 0;
        return reinterpret_cast<const Model::Stored*>(
            batch.Row(last > 0 ? batch.steps + 1 : step, arrival.first + first + row))[feature];
      });
      __syncthreads();
      Network::Forward(job.weights);
      for (int i = 0; own < first + count && i < Model::kOutputs; ++i) {
        job.acting.outputs[(int64_t{(last * arrival.count) + own} * Model::kOutputs) + i] =
            Network::Outputs(threadIdx.x)[i];
      }
    }
    if (own < first + count) ActIn(job.acting, kPolicy, number, own);
    __syncthreads();
    if (threadIdx.x > 0) continue;
    __threadfence_system();
    job.acting.tickets[blockIdx.x] = served;
  }
  if (threadIdx.x > 0) return;
  job.served[blockIdx.x] = served;
  job.gone[blockIdx.x] = job.launch;
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_LINGERING_H_
