#include <type_traits>

#include "engines/cuda/kernels/arrival.h"
#include "engines/cuda/kernels/block_team.h"
#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/values.h"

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

// In one load, as each load from the host's memory crosses the bus.
__device__ SlotStep FedSlot(const Arrival& arrival, int own) {
  const auto word = reinterpret_cast<const WordOf<sizeof(SlotStep)>*>(arrival.slots)[own];
  SlotStep slot;
  memcpy(&slot, &word, sizeof(slot));
  return slot;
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
  const RolloutView& batch = arrival.batch;
  const SlotStep slot =
      env < arrival.count && batch.sits_out ? FedSlot(arrival, env) : SlotStep{.observes = true};
  const bool exists = env < arrival.count && slot.observes;
  const bool known = exists && frame > 0 && word + frame < words && arrival.continues[env] != 0;
  // Both cross the bus at once.
  auto value = Stored<kWidens>(
      arrival,
      exists && !known ? reinterpret_cast<const Word*>(arrival.observations)[index] : Word());
  if (threadIdx.x == 0) step = arrival.number->step;
  __syncthreads();
  const int position = batch.sits_out ? slot.position : step * batch.advance;
  const auto row = [&](int at) {
    return reinterpret_cast<decltype(value)*>(batch.Row(at, arrival.first + env));
  };
  if (exists) row(position)[word] = known ? row(position - 1)[word + frame] : value;
}

// Whole warps call it, a lane for each environment before `end`.
template <typename Word, bool kWidens>
__device__ void ReceiveOutcomes(const Arrival& arrival, int step, bool taught, int own, int end) {
  const RolloutView& batch = arrival.batch;
  const bool has_one = own < end;
  const SlotStep slot = has_one ? FedSlot(arrival, own) : SlotStep();
  const bool truncated = slot.ending == Ending::kTruncated;
  if (has_one) {
    const int env = arrival.first + own;
    arrival.own_slots[own] = slot;
    batch.Record(env, slot, step);
    if (taught) {
      batch.Overrule(env, slot, arrival.actions.row<int32_t>(RolloutColumns::kChoices, own),
                     arrival.actions.row<float>(RolloutColumns::kSample, own));
    }
    arrival.rows[own] = static_cast<int32_t>(batch.Index(slot.position, env));
    arrival.rows[arrival.count + own] = static_cast<int32_t>(batch.Index(batch.steps + 1, env));
    const int64_t size = arrival.mask_bytes;
    for (int64_t i = own * size; i < (own + 1) * size; ++i) {
      arrival.own_masks[i] = arrival.masks[i];
      if (truncated) arrival.own_masks[(arrival.count * size) + i] = arrival.last_masks[i];
    }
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

HOGPEN_ANY_DEVICE int OutcomeBlocks(const Arrival& arrival) {
  return (arrival.count + kThreads - 1) / kThreads;
}

// The first blocks have a thread for each environment, and the rest one for each word.
template <typename Word, bool kWidens = false>
__device__ __forceinline__ void ReceiveKernel(const Arrival& arrival) {
  if (static_cast<int>(blockIdx.x) < OutcomeBlocks(arrival)) {
    const auto own = static_cast<int>(ThreadIndex());
    constexpr int kWords = sizeof(FedNumber) / sizeof(uint32_t);
    const uint32_t word = own < kWords ? reinterpret_cast<const uint32_t*>(arrival.number)[own] : 0;
    ReceiveOutcomes<Word, kWidens>(arrival, arrival.number->step, arrival.number->taught, own,
                                   arrival.count);
    if (own < kWords) reinterpret_cast<uint32_t*>(arrival.own_number)[own] = word;
    return;
  }
  ReceiveWord<Word, kWidens>(arrival, ThreadIndex() - (int64_t{OutcomeBlocks(arrival)} * kThreads));
}

// These two have a block for each slot.
__device__ __forceinline__ void CarryKernel(const Carrying& job) {
  job.batch.Carry(job.before, job.first + static_cast<int>(blockIdx.x),
                  job.slots[blockIdx.x].carried,
                  [](std::byte* to, const std::byte* from, int64_t bytes) {
                    BlockTeam::Copy(to, from, bytes);
                    BlockTeam::Sync();
                  });
}

__device__ __forceinline__ void StoreKernel(const Storing& job) {
  const RolloutView& batch = job.batch;
  const int64_t own = blockIdx.x;
  const int env = job.first + static_cast<int>(own);
  SlotStep slot{.observes = true};
  if (job.slots != nullptr) {
    slot = job.slots[own];
  } else if (job.iteration != nullptr) {
    const Ending ending = batch.endings()[env];
    slot = {batch.floats(RolloutColumns::kReward)[env],
            ending,
            true,
            ending != Ending::kNone,
            false,
            1};
  }
  const int64_t mask_bytes = job.replay.mask_bytes;
  job.replay.Store<BlockTeam>(
      env, ArrivalOf(batch, env, slot, job.iteration != nullptr ? job.iteration->updates : 0,
                     {batch.Row(slot.position, env), job.masks + (own * mask_bytes)},
                     {batch.LastRow(env), job.masks + ((job.count + own) * mask_bytes)},
                     job.hindsight + (own * job.replay.hindsight_bytes)));
}

}  // namespace

void Receive(const Arrival& arrival, cudaStream_t stream) {
  const int bytes = arrival.word_bytes();
  const gpu::LaunchShape shape{
      gpu::Blocks(arrival.count * arrival.observation_bytes / bytes, kThreads) +
      OutcomeBlocks(arrival)};
  if (arrival.widens) {
    return bytes == 1 ? Launch<ReceiveKernel<Vector<uint8_t, 1>, true>>(shape, arrival, stream)
                      : Launch<ReceiveKernel<Vector<uint8_t, 4>, true>>(shape, arrival, stream);
  }
  if (bytes == 1) return Launch<ReceiveKernel<WordOf<1>>>(shape, arrival, stream);
  if (bytes <= 4) return Launch<ReceiveKernel<WordOf<4>>>(shape, arrival, stream);
  bytes == 8 ? Launch<ReceiveKernel<WordOf<8>>>(shape, arrival, stream)
             : Launch<ReceiveKernel<WordOf<16>>>(shape, arrival, stream);
}

void Carry(const Carrying& carrying, cudaStream_t stream) {
  Launch<CarryKernel>(
      {.across = carrying.count, .threads = BlockTeam::ThreadsFor(carrying.batch.row_bytes)},
      carrying, stream);
}

void StoreSteps(const Storing& storing, cudaStream_t stream) {
  Launch<StoreKernel>(
      {.across = storing.count, .threads = BlockTeam::ThreadsFor(storing.batch.row_bytes)}, storing,
      stream);
}

}  // namespace hogpen::fused
