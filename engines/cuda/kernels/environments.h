// Environments with a thread each. These are compiled with a Slot, as in
// envs/native/device_slot.h.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENTS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENTS_H_

#include <cstddef>
#include <cstdint>

#include "common/info_figures.h"
#include "engines/cuda/kernels/acting.h"
#include "engines/cuda/kernels/region.h"

namespace hogpen::fused {

// `observation` and `mask` are for its first agent.
template <typename Slot>
__device__ Slot::Rows RowsOfSlot(const EnvironmentStep& job, int env, void* observation,
                                 uint8_t* mask) {
  const int64_t first = int64_t{env} * Slot::kAgents;
  return {.observation = static_cast<std::byte*>(observation),
          .last_observation = job.batch.LastRow(static_cast<int>(first)),
          .mask = mask,
          .last_mask = job.masks + ((job.batch.envs + first) * Slot::kMaskBytes),
          .row_bytes = job.batch.row_bytes,
          .scratch = job.scratch + (env * job.scratch_bytes),
          .constants = job.constants};
}

template <typename Slot>
__device__ uint8_t* MaskOfSlot(const EnvironmentStep& job, int env) {
  return job.masks + (int64_t{env} * Slot::kAgents * Slot::kMaskBytes);
}

// A later fault may only follow from the first.
__device__ inline void NoteFault(const EnvironmentStep& job, int fault) {
  if (fault != 0 && *job.fault == 0) *job.fault = fault;
}

template <typename Slot>
__device__ void KeepFigures(const EnvironmentStep& job, int env, const InfoFigures* own) {
  for (int i = 0; i < Slot::kFigures; ++i) job.figures[(int64_t{i} * job.count) + env] += own[i];
}

// Returns how the step ended, which is the same for all agents.
template <typename Slot>
__device__ Ending StepSlot(const EnvironmentStep& job, int step, int env, Slot& slot,
                           const int32_t* chosen, const float* drawn, const typename Slot::Rows& to,
                           InfoFigures* figures) {
  const RolloutView& batch = job.batch;
  const auto stepped = slot.Step(chosen, drawn, to, figures);
  NoteFault(job, stepped.fault);
  Ending ending = Ending::kNone;
  for (int agent = 0; agent < Slot::kAgents; ++agent) {
    const auto& outcome = stepped.outcomes[agent];
    const int64_t index = batch.Index(step, (env * Slot::kAgents) + agent);
    batch.floats(RolloutColumns::kReward)[index] = outcome.reward;
    batch.endings()[index] = ending = EndingOf(outcome.terminated, outcome.truncated);
  }
  return ending;
}

// Makes them, and their first observations.
template <typename Slot>
__device__ void StartEnvironments(const EnvironmentStep& job) {
  const auto env = static_cast<int>(ThreadIndex());
  if (env >= job.count) return;
  Slot& slot = static_cast<Slot*>(job.slots)[env];
  for (int64_t i = 0; i < job.first_state_bytes; ++i)
    reinterpret_cast<std::byte*>(&slot.state)[i] = job.first_state[i];
  slot.chance = job.starts[env];
  NoteFault(job, slot.Start(RowsOfSlot<Slot>(job, env, job.batch.Row(0, env * Slot::kAgents),
                                             MaskOfSlot<Slot>(job, env))));
}

// The whole block calls it, to keep the last observations of a copy's agents from `place` on.
template <typename Slot>
__device__ void KeepTruncated(const EnvironmentStep& job, int env, int64_t place) {
  const Truncations& to = job.truncations;
  const int first = env * Slot::kAgents;
  const auto copy = [](auto* target, const auto* source, int64_t count) {
    for (int64_t i = threadIdx.x; i < count; i += blockDim.x) target[i] = source[i];
  };
  copy(to.rows + (place * job.batch.row_bytes), job.batch.LastRow(first),
       Slot::kAgents * job.batch.row_bytes);
  copy(to.masks + (place * Slot::kMaskBytes),
       job.masks + ((int64_t{job.batch.envs} + first) * Slot::kMaskBytes),
       Slot::kAgents * Slot::kMaskBytes);
  for (int agent = static_cast<int>(threadIdx.x); agent < Slot::kAgents; agent += blockDim.x)
    to.steps[place + agent] = static_cast<int32_t>(job.batch.Index(job.step, first + agent));
}

// One step, whose actions are in the batch. A thread alone would write a long observation slowly,
// so it can leave that in shared memory for the whole block to move.
template <typename Slot>
__device__ void StepEnvironments(const EnvironmentStep& job) {
  __shared__ int places[kWarp];
  const RolloutView& batch = job.batch;
  const auto lowest = static_cast<int>(blockIdx.x * job.in_block);
  const int count = Least(job.in_block, job.count - lowest);
  const auto staged = [&](int own) { return SharedMemory() + (own * job.staged_bytes); };
  bool truncated = false;
  if (const auto own = static_cast<int>(threadIdx.x); own < count) {
    const int env = lowest + own;
    const int first = env * Slot::kAgents;
    const int64_t index = batch.Index(job.step, first);
    InfoFigures figures[Slot::kFigures + 1];
    const Ending ending =
        StepSlot(job, job.step, env, static_cast<Slot*>(job.slots)[env],
                 batch.table.row<int32_t>(RolloutColumns::kChoices, index),
                 batch.table.row<float>(RolloutColumns::kSample, index),
                 RowsOfSlot<Slot>(
                     job, env, job.staged_bytes > 0 ? staged(own) : batch.Row(job.step + 1, first),
                     MaskOfSlot<Slot>(job, env)),
                 figures);
    KeepFigures<Slot>(job, env, figures);
    for (int agent = 0; batch.state > 0 && ending != Ending::kNone && agent < Slot::kAgents;
         ++agent)
      *batch.Flag(batch.Row(job.step + 1, first + agent)) = 0;
    truncated = ending == Ending::kTruncated && job.truncations.count != nullptr;
    places[own] = truncated ? atomicAdd(job.truncations.count, +Slot::kAgents) : -1;
  }
  if (__syncthreads_or(truncated)) {
    for (int own = 0; own < count; ++own) {
      if (places[own] >= 0) KeepTruncated<Slot>(job, lowest + own, places[own]);
    }
  }
  if (job.staged_bytes == 0) return;
  using Value = Slot::Value;
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < count * Slot::kValues; i += kThreads) {
    reinterpret_cast<Value*>(
        batch.Row(job.step + 1, lowest + (i / Slot::kValues)))[i % Slot::kValues] =
        reinterpret_cast<const Value*>(staged(i / Slot::kValues))[i % Slot::kValues];
  }
}

// A block for each figure. The environments' own start again from zero.
__device__ inline void SumFigures(const EnvironmentStep& job) {
  InfoFigures own;
  for (int env = static_cast<int>(threadIdx.x); env < job.count; env += kThreads) {
    InfoFigures& figures = job.figures[(int64_t{blockIdx.x} * job.count) + env];
    own += figures;
    figures = {};
  }
  own = {OverBlock(own.sum, Plus()), OverBlock(own.count, Plus()), OverBlock(own.final_sum, Plus()),
         OverBlock(own.final_count, Plus())};
  if (threadIdx.x == 0) job.sums[blockIdx.x] = own;
}

// All steps of an iteration, for one agent and a Model that is one region. A block keeps its
// environments to itself, and their observations follow the Model's shared memory. It starts from
// those after the last step of the rollout before.
template <typename Slot, typename Model, typename Formulas>
__device__ void PlayWhole(const WholeRollout& job) {
  using Value = Slot::Value;
  constexpr int kChoices = Formulas::kChoices;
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
  for (unsigned i = threadIdx.x; i < count * Slot::kValues; i += kThreads) {
    observation(i / Slot::kValues)[i % Slot::kValues] = reinterpret_cast<const Value*>(
        batch.Row(batch.steps, first + (i / Slot::kValues)))[i % Slot::kValues];
  }
  uint8_t mask[Slot::kMaskBytes + 1];
  for (int i = 0; i < Formulas::kMaskBytes; ++i) mask[i] = MaskOfSlot<Slot>(job, env)[i];
  const typename Slot::Rows rows = RowsOfSlot<Slot>(job, env, observation(own), mask);
  InfoFigures figures[Slot::kFigures + 1];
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
      if (Formulas::kValues && plays) {
        uint8_t legal[Formulas::kMaskBytes + 1];
        for (int i = 0; i < Formulas::kMaskBytes; ++i)
          legal[i] = last > 0 ? rows.last_mask[i] : mask[i];
        value = ValueOf<Formulas>(outputs, legal, scratch);
      }
      if (last > 0) __syncthreads();  // The next pass reuses the memory of the outputs.
      if (Formulas::kValues && plays && ending == (last > 0 ? Ending::kTruncated : Ending::kNone))
        batch.floats(RolloutColumns::kNextValue)[batch.Index(step - 1, env)] = value;
    }
    if (!plays || step == batch.steps) continue;
    const int64_t index = batch.Index(step, env);
    batch.floats(RolloutColumns::kValue)[index] = value;
    // The action stays in registers on its way to the environment.
    int32_t chosen[kChoices + 1];
    float drawn[kDraws + 1];
    Random random = stream.At(iteration.first + step);
    FormulaRow row{outputs, iteration.coefficients.data(), &random, scratch};
    row.Locate(batch.table, index);
    for (int i = 0; i < Formulas::kMaskBytes; ++i)
      static_cast<uint8_t*>(row.columns[RolloutColumns::kMask])[i] = mask[i];
    row.columns[RolloutColumns::kMask] = mask;
    row.columns[RolloutColumns::kChoices] = chosen;
    row.columns[RolloutColumns::kSample] = drawn;
    Formulas::Act::Run(row);
    for (int i = 0; i < kChoices; ++i)
      batch.table.row<int32_t>(RolloutColumns::kChoices)[(index * kChoices) + i] = chosen[i];
    for (int i = 0; i < kDraws; ++i)
      batch.floats(RolloutColumns::kSample)[(index * kDraws) + i] = drawn[i];
    ending = StepSlot(job, step, env, slot, chosen, drawn, rows, figures);
  }
  if (!plays) return;
  new (static_cast<Slot*>(job.slots) + env) Slot(slot);
  for (int i = 0; i < Formulas::kMaskBytes; ++i) MaskOfSlot<Slot>(job, env)[i] = mask[i];
  KeepFigures<Slot>(job, env, figures);
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENTS_H_
