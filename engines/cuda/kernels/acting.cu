#include <type_traits>

#include "engines/cuda/kernels/acting.h"
#include "engines/cuda/kernels/values.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

template <int kBytes>
using WordOf = std::conditional_t<kBytes == 1, uint8_t, Vector<uint32_t, (kBytes + 3) / 4>>;

// A word as the batch stores it.
template <bool kWidens, typename Word>
__device__ auto Stored(const Arrival& arrival, const Word& word) {
  if constexpr (kWidens) {
    Vector<float, sizeof(Word)> floats;
#pragma unroll
    for (size_t i = 0; i < sizeof(Word); ++i)
      floats.values[i] = static_cast<float>(word.values[i]) * arrival.scale;
    return floats;
  } else {
    return word;
  }
}

// Word `index` of the feeder's observations. All threads of the block call it.
template <typename Word, bool kWidens>
__device__ void ReceiveWord(const Arrival& arrival, int64_t index) {
  __shared__ int step;
  const auto words = static_cast<unsigned>(arrival.observation_bytes / sizeof(Word));
  const auto frame = static_cast<unsigned>(arrival.frame_bytes / sizeof(Word));
  const auto env =
      static_cast<int>(index >> 32 == 0 ? static_cast<unsigned>(index) / words : index / words);
  const auto word = static_cast<unsigned>(index - (int64_t{env} * words));
  const bool exists = env < arrival.count;
  const bool known = exists && frame > 0 && word + frame < words && arrival.continues[env] != 0;
  // Both cross the bus at once.
  auto value = Stored<kWidens>(
      arrival,
      exists && !known ? reinterpret_cast<const Word*>(arrival.observations)[index] : Word());
  if (threadIdx.x == 0) step = arrival.number->step;
  __syncthreads();
  const auto row = [&](int at) {
    return reinterpret_cast<decltype(value)*>(arrival.batch.Row(at, arrival.first + env));
  };
  if (exists) row(step)[word] = known ? row(step - 1)[word + frame] : value;
}

// Whole warps call it, a lane for each environment before `end`.
template <typename Word, bool kWidens>
__device__ void ReceiveOutcomes(const Arrival& arrival, const StepNumber& number, int own,
                                int end) {
  const BatchView& batch = arrival.batch;
  const bool has_one = own < end;
  const Ending ending = has_one ? arrival.endings[own] : Ending::kNone;
  const float reward = has_one ? arrival.rewards[own] : 0;
  if (has_one && number.step > 0)
    batch.Record(number.step - 1, arrival.first + own, reward, ending);
  const bool truncated = number.step > 0 && ending == Ending::kTruncated;
  for (int last = 0; has_one && last < 2; ++last) {
    const int64_t row = (last * arrival.count) + own;
    arrival.rows[row] = static_cast<int32_t>(
        batch.Index(last == 1 ? batch.steps + 1 : number.step, arrival.first + own));
    for (int64_t i = row * arrival.mask_bytes;
         (last == 0 || truncated) && i < (row + 1) * arrival.mask_bytes; ++i)
      arrival.own_masks[i] = arrival.masks[i];
  }
  const int64_t words = arrival.observation_bytes / sizeof(Word);
  for (unsigned lanes = __ballot_sync(~0U, truncated); lanes != 0; lanes &= lanes - 1) {
    const int env = own - Lane() + __ffs(static_cast<int>(lanes)) - 1;
    for (int64_t word = Lane(); word < words; word += kWarp) {
      auto value = Stored<kWidens>(
          arrival, reinterpret_cast<const Word*>(arrival.last_observations)[(env * words) + word]);
      reinterpret_cast<decltype(value)*>(batch.LastRow(arrival.first + env))[word] = value;
    }
  }
}

__device__ void ActIn(const Acting& job, const Distribution& policy, const StepNumber& number,
                      int64_t own) {
  const BatchView& batch = job.batch;
  const int env = job.first + static_cast<int>(own);
  const auto outputs = [&](int64_t row) { return job.outputs + (row * job.columns); };
  const auto mask = [&](int64_t row) {
    return policy.masked ? job.masks + (row * policy.logits) : nullptr;
  };
  const int64_t index = batch.Index(number.step, env);
  const Ending before = number.step > 0 ? batch.endings[index - batch.envs] : Ending::kTerminated;
  if (before != Ending::kTerminated) {
    const int64_t row = before == Ending::kNone ? own : job.count + own;
    batch.next_values[index - batch.envs] = batch.Value(policy, outputs(row), mask(row));
  }
  if (number.step == batch.steps) return;
  int32_t* const chosen = batch.choices + (index * policy.choices);
  float* const drawn = batch.samples + (index * policy.continuous);
  batch.values[index] = batch.Value(policy, outputs(own), mask(own));
  batch.Choose(policy, number.turn, number.step, env, batch.streams[env], outputs(own), mask(own),
               job.scratch + (own * policy.logits), chosen, drawn);
  for (int i = 0; policy.masked && i < policy.logits; ++i)
    batch.masks[(index * policy.logits) + i] = mask(own)[i];
  if (job.tickets == nullptr) return;
  for (int i = 0; i < policy.choices; ++i) job.choices[(own * policy.choices) + i] = chosen[i];
  for (int i = 0; i < policy.continuous; ++i) job.samples[(own * policy.continuous) + i] = drawn[i];
}

HOGPEN_ANY_DEVICE int OutcomeBlocks(const Arrival& arrival) {
  return (arrival.count + kThreads - 1) / kThreads;
}

// The first blocks have a thread for each environment, and the rest one for each word.
template <typename Word, bool kWidens = false>
__global__ void ReceiveKernel(const Arrival __grid_constant__ arrival) {
  if (static_cast<int>(blockIdx.x) < OutcomeBlocks(arrival)) {
    const StepNumber number = *arrival.number;
    if (ThreadIndex() == 0) *arrival.own_number = number;
    ReceiveOutcomes<Word, kWidens>(arrival, number, static_cast<int>(ThreadIndex()), arrival.count);
    return;
  }
  ReceiveWord<Word, kWidens>(arrival, ThreadIndex() - (int64_t{OutcomeBlocks(arrival)} * kThreads));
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
  if (arrival.widens) {
    kernel = bytes == 1 ? ReceiveKernel<Vector<uint8_t, 1>, true>
                        : ReceiveKernel<Vector<uint8_t, 4>, true>;
  }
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
