// Environments with a thread each. These are compiled with a Slot, which is one of envs/source's.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENTS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENTS_H_

#include <cstddef>
#include <cstdint>

#include "common/spaces/bounds.h"
#include "engines/cuda/kernels/acting.h"
#include "engines/cuda/kernels/region.h"

namespace hogpen::fused {

template <typename Slot>
__device__ Ending StepSlot(const EnvironmentStep& job, int step, int env, Slot& slot,
                           const int32_t* chosen, const float* drawn, void* observation) {
  const RolloutView& batch = job.batch;
  const auto take = [&](auto action) {
    const auto outcome = slot.Step(action, static_cast<Slot::Value*>(observation),
                                   reinterpret_cast<Slot::Value*>(batch.LastRow(env)));
    const Ending ending = EndingOf(outcome.terminated, outcome.truncated);
    batch.floats(RolloutColumns::kReward)[batch.Index(step, env)] = outcome.reward;
    batch.endings()[batch.Index(step, env)] = ending;
    return ending;
  };
  if constexpr (Slot::kContinuous) {
    float action[Slot::kActions];
    for (int i = 0; i < Slot::kActions; ++i)
      action[i] = ToBounds(drawn[i], Slot::kLow, Slot::kHigh, job.scales_actions);
    return take(static_cast<const float*>(action));
  } else {
    return take(*chosen);
  }
}

// The whole block calls it.
__device__ inline void KeepTruncated(const EnvironmentStep& job, int env, int64_t place) {
  const Truncations& to = job.truncations;
  for (int64_t i = threadIdx.x; i < job.batch.row_bytes; i += blockDim.x)
    to.rows[(place * job.batch.row_bytes) + i] = job.batch.LastRow(env)[i];
  if (threadIdx.x == 0) to.steps[place] = static_cast<int32_t>(job.batch.Index(job.step, env));
}

// One step, whose actions are in the batch. A thread alone would write a long observation slowly,
// so it can leave that in shared memory for the whole block to move.
template <typename Slot>
__device__ void StepEnvironments(const EnvironmentStep& job) {
  using Value = Slot::Value;
  __shared__ int places[kWarp];
  const RolloutView& batch = job.batch;
  const auto lowest = static_cast<int>(blockIdx.x * job.in_block);
  const int count = Least(job.in_block, batch.envs - lowest);
  const auto staged = [&](int own) { return SharedMemory() + (own * job.staged_bytes); };
  bool truncated = false;
  if (const auto own = static_cast<int>(threadIdx.x); own < count) {
    const int env = lowest + own;
    Slot* const slot = static_cast<Slot*>(job.slots) + env;
    std::byte* const row = batch.Row(job.step + 1, env);
    std::byte* const observation = job.staged_bytes > 0 ? staged(own) : row;
    if (job.step == EnvironmentStep::kStart) {
      new (slot) Slot{.chance = job.starts[env]};
      slot->Reset();
      slot->env.Observe(reinterpret_cast<Value*>(observation));
    } else {
      const int64_t index = batch.Index(job.step, env);
      const Ending ending = StepSlot(
          job, job.step, env, *slot, batch.table.row<int32_t>(RolloutColumns::kChoices, index),
          batch.table.row<float>(RolloutColumns::kSample, index), observation);
      if (batch.state > 0 && ending != Ending::kNone) *batch.Flag(row) = 0;
      truncated = ending == Ending::kTruncated && job.truncations.count != nullptr;
    }
    places[own] = truncated ? atomicAdd(job.truncations.count, 1) : -1;
  }
  if (__syncthreads_or(truncated)) {
    for (int own = 0; own < count; ++own) {
      if (places[own] >= 0) KeepTruncated(job, lowest + own, places[own]);
    }
  }
  if (job.staged_bytes == 0) return;
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < count * Slot::kValues; i += kThreads) {
    const int own = i / Slot::kValues;
    reinterpret_cast<Value*>(batch.Row(job.step + 1, lowest + own))[i % Slot::kValues] =
        reinterpret_cast<const Value*>(staged(own))[i % Slot::kValues];
  }
}

// All steps of an iteration, with a Model that is one region. A block keeps its environments to
// itself, and their observations follow the Model's shared memory.
template <typename Slot, typename Model, typename Formulas>
__device__ void PlayWhole(const WholeRollout& job) {
  using Value = Slot::Value;
  constexpr int kDraws = Formulas::kContinuous;
  const RolloutView& batch = job.batch;
  const ActingIteration iteration = *job.iteration;
  const typename Model::Block block(job.pass.rows, blockIdx.x * Model::Block::kRows);
  const int first = block.first;
  const int count = block.count();
  const bool plays = static_cast<int>(threadIdx.x) < count;
  // The other threads have the first one's, and do nothing with it.
  const int own = plays ? threadIdx.x : 0;
  const int env = first + own;
  const auto observation = [](int row) {
    return reinterpret_cast<Value*>(SharedMemory() + Model::kBytes) + (row * (Slot::kValues | 1));
  };
  const float* const outputs = Model::Outputs::Place(own, 0);
  float scratch[Formulas::kScratch + 1];
  Slot slot = static_cast<const Slot*>(job.slots)[env];
  const Random stream = job.streams[env];
  if (plays) slot.env.Observe(observation(own));
  Ending ending = Ending::kTerminated;
#pragma unroll 1
  for (int step = 0; step <= batch.steps; ++step) {
    float value = 0;
    // A pass over the last observations of any episodes that were truncated comes first.
#pragma unroll 1
    for (int last = __syncthreads_or(Formulas::kValues && ending == Ending::kTruncated); last >= 0;
         --last) {
      for (unsigned i = threadIdx.x; last == 0 && i < count * Slot::kValues; i += kThreads) {
        reinterpret_cast<Value*>(batch.Row(step, first + (i / Slot::kValues)))[i % Slot::kValues] =
            observation(i / Slot::kValues)[i % Slot::kValues];
      }
      if (!Formulas::kValues && step == batch.steps) break;
      Model::Forward(job.pass, block, [&](int row) -> const std::byte* {
        row = Least(row, count - 1);
        return last > 0 ? batch.LastRow(first + row)
                        : reinterpret_cast<std::byte*>(observation(row));
      });
      if (Formulas::kValues && plays) value = ValueOf<Formulas>(outputs, nullptr, scratch);
      if (last > 0) __syncthreads();  // The next pass reuses the memory of the outputs.
      if (Formulas::kValues && plays && ending == (last > 0 ? Ending::kTruncated : Ending::kNone))
        batch.floats(RolloutColumns::kNextValue)[batch.Index(step - 1, env)] = value;
    }
    if (!plays || step == batch.steps) continue;
    const int64_t index = batch.Index(step, env);
    batch.floats(RolloutColumns::kValue)[index] = value;
    // The action stays in registers on its way to the environment.
    int32_t chosen = 0;
    float drawn[kDraws + 1];
    Random random = stream.At(iteration.first + step);
    FormulaRow row{outputs, iteration.coefficients.data(), &random, scratch};
    row.Locate(batch.table, index);
    row.columns[RolloutColumns::kChoices] = &chosen;
    row.columns[RolloutColumns::kSample] = drawn;
    Formulas::Act::Run(row);
    if constexpr (Formulas::kChoices > 0)
      batch.table.row<int32_t>(RolloutColumns::kChoices)[index] = chosen;
    for (int i = 0; i < kDraws; ++i)
      batch.floats(RolloutColumns::kSample)[(index * kDraws) + i] = drawn[i];
    ending = StepSlot(job, step, env, slot, &chosen, drawn, observation(own));
  }
  if (plays) new (static_cast<Slot*>(job.slots) + env) Slot(slot);
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENTS_H_
