// Environments with a thread each. These are compiled with a Slot, which is one of envs/source's.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENTS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENTS_H_

#include <cstdint>
#include <new>

#include "common/spaces/bounds.h"
#include "engines/cuda/kernels/dense_network.h"
#include "engines/cuda/kernels/environment_layout.h"

namespace hogpen::fused {

template <typename Slot>
__device__ Ending StepSlot(const BatchView& batch, int step, int env, Slot& slot,
                           const int32_t* chosen, const float* drawn, void* observation) {
  const auto take = [&](auto action) {
    const auto outcome = slot.Step(action, static_cast<Slot::Value*>(observation),
                                   reinterpret_cast<Slot::Value*>(batch.LastRow(env)));
    const Ending ending = EndingOf(outcome.terminated, outcome.truncated);
    batch.Record(step, env, outcome.reward, ending);
    return ending;
  };
  if constexpr (Slot::kContinuous) {
    float action[Slot::kActions];
    for (int i = 0; i < Slot::kActions; ++i)
      action[i] = ToBounds(drawn[i], Slot::kLow, Slot::kHigh, batch.scales_actions);
    return take(static_cast<const float*>(action));
  } else {
    return take(*chosen);
  }
}

// One step, whose actions are in the batch.
template <typename Slot>
__device__ void StepEnvironments(const EnvironmentStep& job) {
  const BatchView& batch = job.batch;
  const auto env = static_cast<int>(ThreadIndex());
  if (env >= batch.envs) return;
  Slot* const slot = static_cast<Slot*>(job.slots) + env;
  std::byte* const observation = batch.Row(job.step + 1, env);
  if (job.step == EnvironmentStep::kStart) {
    new (slot) Slot{.chance = job.starts[env]};
    slot->Reset();
    slot->env.Observe(reinterpret_cast<Slot::Value*>(observation));
  } else {
    const int64_t index = batch.Index(job.step, env) * (Slot::kContinuous ? Slot::kActions : 1);
    StepSlot(batch, job.step, env, *slot, Slot::kContinuous ? nullptr : batch.choices + index,
             Slot::kContinuous ? batch.samples + index : nullptr, observation);
  }
}

// All steps of a turn, with a dense network. A block keeps its environments to itself.
template <typename Slot, typename Model>
__device__ void PlayDense(const DenseRollout& job) {
  using Network = Dense<Model>;
  using Value = Slot::Value;
  static constexpr Distribution kPolicy = Model::Policy();
  constexpr int kDraws = kPolicy.continuous;
  const BatchView& batch = job.batch;
  const ActingTurn turn = *job.turn;
  const int first = blockIdx.x * Model::kRows;
  const int count = Least(Model::kRows, batch.envs - first);
  const bool plays = static_cast<int>(threadIdx.x) < count;
  // The other threads have the first one's, and do nothing with it.
  const int own = plays ? threadIdx.x : 0;
  const int env = first + own;
  const auto observation = [](int row) {
    return reinterpret_cast<Value*>(Network::Scratch()) + (row * (Slot::kValues | 1));
  };
  const float* const outputs = Network::Outputs(own);
  Slot slot = static_cast<const Slot*>(job.slots)[env];
  const Random stream = batch.streams[env];
  if (plays) slot.env.Observe(observation(own));

  Ending ending = Ending::kTerminated;
#pragma unroll 1
  for (int step = 0; step <= batch.steps; ++step) {
    // A pass over the last observations of any episodes that were truncated comes first.
#pragma unroll 1
    for (int last = __syncthreads_or(ending == Ending::kTruncated); last >= 0; --last) {
      Network::Fill(job.weights.scaling, [&](int row, int feature) -> float {
        if (row >= count) return 0;
        if (last > 0) return reinterpret_cast<const Value*>(batch.LastRow(first + row))[feature];
        return reinterpret_cast<Value*>(batch.Row(step, first + row))[feature] =
                   observation(row)[feature];
      });
      __syncthreads();
      Network::Forward(job.weights);
      if (ending == (last > 0 ? Ending::kTruncated : Ending::kNone)) {
        batch.next_values[batch.Index(step - 1, env)] = batch.Value(kPolicy, outputs, nullptr);
      }
    }
    if (!plays || step == batch.steps) continue;
    const int64_t index = batch.Index(step, env);
    float scratch[kPolicy.logits + 1];
    int32_t chosen = 0;
    float drawn[kDraws + 1];
    batch.values[index] = batch.Value(kPolicy, outputs, nullptr);
    batch.Choose(kPolicy, turn, step, env, stream, outputs, nullptr, scratch, &chosen, drawn);
    if constexpr (kPolicy.choices > 0) batch.choices[index] = chosen;
    for (int i = 0; i < kDraws; ++i) batch.samples[(index * kDraws) + i] = drawn[i];
    ending = StepSlot(batch, step, env, slot, &chosen, drawn, observation(own));
  }
  if (plays) new (static_cast<Slot*>(job.slots) + env) Slot(slot);
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENTS_H_
