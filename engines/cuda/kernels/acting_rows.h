// A thread's part in Receive and in Act.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ACTING_ROWS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ACTING_ROWS_H_

#include <cstdint>
#include <type_traits>

#include "engines/cuda/kernels/acting_layout.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {

template <int kBytes>
using WordOf = std::conditional_t<kBytes == 1, uint8_t, Vector<uint32_t, (kBytes + 3) / 4>>;

// Word `index` of the feeder's observations.
template <typename Word>
struct ObservationWord {
  ObservationWord() = default;
  __device__ ObservationWord(const Arrival& arrival, int step, int64_t index) {
    const auto words = static_cast<unsigned>(arrival.observation_bytes / sizeof(Word));
    const auto frame = static_cast<unsigned>(arrival.frame_bytes / sizeof(Word));
    const auto env =
        static_cast<int>(index >> 32 == 0 ? static_cast<unsigned>(index) / words : index / words);
    const auto word = static_cast<unsigned>(index - (int64_t{env} * words));
    const auto row = [&](int at) {
      return reinterpret_cast<Word*>(arrival.batch.Row(at, arrival.first + env));
    };
    const bool known = frame > 0 && word + frame < words && arrival.continues[env] != 0;
    value = known ? row(step - 1)[word + frame]
                  : reinterpret_cast<const Word*>(arrival.observations)[index];
    place = row(step) + word;
  }
  __device__ void Keep() const { *place = value; }

  Word value;
  Word* place;
};

// Whole warps call it, a lane for each environment before `end`. Returns whether this one's episode
// was truncated.
template <typename Word>
__device__ bool ReceiveOutcomes(const Arrival& arrival, const StepNumber& number, int own,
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
      reinterpret_cast<Word*>(batch.LastRow(arrival.first + env))[word] =
          reinterpret_cast<const Word*>(arrival.last_observations)[(env * words) + word];
    }
  }
  return truncated;
}

__device__ inline void ActIn(const Acting& job, const Distribution& policy,
                             const StepNumber& number, int64_t own) {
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

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ACTING_ROWS_H_
