#include "engines/cuda/kernels/acting.h"

#include "engines/cuda/kernels/values.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

// A thread takes one word.
template <typename Word>
__device__ void ReceiveObservations(const Arrival& arrival) {
  __shared__ int step;
  const int64_t words = arrival.observation_bytes / sizeof(Word);
  const int64_t frame = arrival.frame_bytes / sizeof(Word);
  const int64_t env = ThreadIndex() / words;
  const int64_t word = ThreadIndex() % words;
  const bool known = env < arrival.count && frame > 0 && word + frame < words && arrival.continues[env] != 0;
  Word value{};
  if (env < arrival.count && !known) value = reinterpret_cast<const Word*>(arrival.observations)[ThreadIndex()];
  if (threadIdx.x == 0) step = arrival.number->step;
  __syncthreads();
  if (env >= arrival.count) return;
  const auto row = [&](int at) { return reinterpret_cast<Word*>(arrival.batch.Row(at, arrival.first + static_cast<int>(env))); };
  row(step)[word] = known ? row(step - 1)[word + frame] : value;
}

// A thread takes one environment.
template <typename Word>
__device__ void ReceiveOutcomes(const Arrival& arrival, int own) {
  const BatchView& batch = arrival.batch;
  const StepNumber number = *arrival.number;
  const bool has_one = own < arrival.count;
  const Ending ending = has_one ? arrival.endings[own] : Ending::kNone;
  const float reward = has_one ? arrival.rewards[own] : 0;
  if (own == 0) *arrival.own_number = number;
  if (has_one && number.step > 0) batch.Record(number.step - 1, arrival.first + own, reward, ending);
  const bool truncated = number.step > 0 && ending == Ending::kTruncated;
  for (int last = 0; has_one && last < 2; ++last) {
    const int64_t row = (last * arrival.count) + own;
    arrival.rows[row] = static_cast<int32_t>(batch.Index(last == 1 ? batch.steps + 1 : number.step, arrival.first + own));
    for (int64_t i = row * arrival.mask_bytes; (last == 0 || truncated) && i < (row + 1) * arrival.mask_bytes; ++i) arrival.own_masks[i] = arrival.masks[i];
  }
  const int64_t words = arrival.observation_bytes / sizeof(Word);
  for (unsigned lanes = __ballot_sync(~0U, truncated); lanes != 0; lanes &= lanes - 1) {
    const int env = own - Lane() + __ffs(static_cast<int>(lanes)) - 1;
    for (int64_t word = Lane(); word < words; word += kWarp) {
      reinterpret_cast<Word*>(batch.LastRow(arrival.first + env))[word] = reinterpret_cast<const Word*>(arrival.last_observations)[(env * words) + word];
    }
  }
}

HOGPEN_ANY_DEVICE int OutcomeBlocks(const Arrival& arrival) { return (arrival.count + kThreads - 1) / kThreads; }

template <typename Word>
__global__ void ReceiveKernel(const Arrival __grid_constant__ arrival) {
  const int block = static_cast<int>(gridDim.x - 1 - blockIdx.x);
  if (block >= OutcomeBlocks(arrival)) return ReceiveObservations<Word>(arrival);
  ReceiveOutcomes<Word>(arrival, (block * kThreads) + static_cast<int>(threadIdx.x));
}

template <typename Word>
bool TryReceive(const Arrival& arrival, cudaStream_t stream) {
  if ((arrival.observation_bytes | arrival.frame_bytes | arrival.batch.row_bytes) % sizeof(Word) != 0) return false;
  gpu::Launch(ReceiveKernel<Word>, {gpu::Blocks(arrival.count * arrival.observation_bytes, sizeof(Word) * kThreads) + OutcomeBlocks(arrival)}, arrival, stream);
  return true;
}

__device__ void ActIn(const Acting& job, const StepNumber& number, int64_t own) {
  const BatchView& batch = job.batch;
  const Distribution& policy = job.policy;
  const int env = job.first + static_cast<int>(own);
  const auto outputs = [&](int64_t row) { return job.outputs + (row * job.columns); };
  const auto mask = [&](int64_t row) { return policy.masked ? job.masks + (row * policy.logits) : nullptr; };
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
  batch.Choose(policy, number.turn, number.step, env, batch.streams[env], outputs(own), mask(own), job.scratch + (own * policy.logits), chosen, drawn);
  for (int i = 0; policy.masked && i < policy.logits; ++i) batch.masks[(index * policy.logits) + i] = mask(own)[i];
  if (job.tickets == nullptr) return;
  for (int i = 0; i < policy.choices; ++i) job.choices[(own * policy.choices) + i] = chosen[i];
  for (int i = 0; i < policy.continuous; ++i) job.samples[(own * policy.continuous) + i] = drawn[i];
  __threadfence_system();
}

// The first warp acts, and the others pass recurrent states on.
__global__ void ActKernel(const Acting __grid_constant__ job) {
  const BatchView& batch = job.batch;
  const StepNumber number = job.number != nullptr ? *job.number : StepNumber{*job.turn, job.step};
  const int first = static_cast<int>(blockIdx.x * Acting::kEnvsInBlock);
  const int count = Least(+Acting::kEnvsInBlock, job.count - first);
  if (static_cast<int>(threadIdx.x) < count) ActIn(job, number, first + threadIdx.x);
  for (int own = first + WarpIndex() - 1; WarpIndex() > 0 && number.step < batch.steps && own < first + count; own += static_cast<int>(blockDim.x / kWarp) - 1) {
    const float* const state = job.outputs + (int64_t{own + 1} * job.columns) - batch.state;
    float* const next = batch.Flag(batch.Row(number.step + 1, job.first + own));
    float* const last = batch.Flag(batch.LastRow(job.first + own));
    for (int i = Lane(); i <= batch.state; i += kWarp) next[i] = last[i] = i == 0 ? 1 : state[i - 1];
  }
  if (job.tickets == nullptr) return;
  // The next step may come on another stream.
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) job.tickets[blockIdx.x] = number.ticket;
}

}  // namespace

void Receive(const Arrival& arrival, cudaStream_t stream) {
  if (TryReceive<Chunk>(arrival, stream) || TryReceive<uint64_t>(arrival, stream)) return;
  if (!TryReceive<uint32_t>(arrival, stream)) TryReceive<uint8_t>(arrival, stream);
}

void Act(const Acting& acting, cudaStream_t stream) {
  gpu::Launch(ActKernel, {.across = acting.blocks(), .threads = acting.batch.state > 0 ? kThreads : kWarp}, acting, stream);
}

}  // namespace hogpen::fused
