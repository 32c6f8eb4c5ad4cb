// Runs a program's formulas over a rollout. These are compiled with its Formulas, which
// engines/cuda/fused/formula_source.h writes.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ACTING_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ACTING_H_

#include <cstdint>

#include "engines/cuda/kernels/acting_layout.h"
#include "engines/cuda/kernels/formula_row.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {

// Of a state.
template <typename Formulas>
__device__ float ValueOf(const float* outputs, const uint8_t* mask, float* scratch) {
  float value = 0;
  FormulaRow row{.outputs = outputs, .scratch = scratch};
  row.columns[RolloutColumns::kMask] = const_cast<uint8_t*>(mask);
  row.columns[RolloutColumns::kValue] = &value;
  Formulas::Value::Run(row);
  return value;
}

// An environment on the GPU acts at every step.
__device__ inline SlotStep SlotAt(const Acting& job, int step, int own) {
  if (job.slots != nullptr) return job.slots[own];
  const Ending before =
      step > 0 ? job.batch.endings()[job.batch.Index(step - 1, own)] : Ending::kPending;
  return {.ending = before, .observes = true, .position = step};
}

__device__ inline const float* OutputsAt(const Acting& job, const SlotStep& slot, int64_t row) {
  return (slot.opponent ? job.opponent_outputs : job.outputs) + (row * job.columns);
}

template <typename Formulas>
__device__ void ActIn(const Acting& job, const StepNumber& number, int64_t own) {
  const RolloutView& batch = job.batch;
  const SlotStep slot = SlotAt(job, number.step, static_cast<int>(own));
  const int env = job.first + static_cast<int>(own);
  const int64_t index = batch.Index(slot.position, env);
  const float* const outputs = OutputsAt(job, slot, own);
  const uint8_t* const mask = job.masks + (own * Formulas::kMaskBytes);
  float* const scratch = job.scratch + (own * Formulas::kScratch);
  if constexpr (Formulas::kValues) {
    float value = ValueOf<Formulas>(outputs, mask, scratch);
    if (slot.observes) batch.floats(RolloutColumns::kValue)[index] = value;
    if (slot.ending == Ending::kTruncated && job.slots != nullptr) {
      value = ValueOf<Formulas>(OutputsAt(job, {}, job.count + own),
                                mask + (int64_t{job.count} * Formulas::kMaskBytes), scratch);
    }
    if (slot.ending != Ending::kPending)
      batch.floats(RolloutColumns::kNextValue)[index - batch.envs] = value;
  }
  if (!number.acts || !slot.observes) return;
  Random random = job.streams[env].At(number.iteration.first + number.step);
  FormulaRow row{outputs, number.iteration.coefficients.data(), &random, scratch};
  row.Locate(batch.table, index);
  for (int i = 0; i < Formulas::kMaskBytes; ++i)
    static_cast<uint8_t*>(row.columns[RolloutColumns::kMask])[i] = mask[i];
  Formulas::Act::Run(row);
  if (job.tickets == nullptr) return;
  for (int i = 0; i < Formulas::kChoices; ++i)
    job.choices[(own * Formulas::kChoices) + i] = static_cast<int32_t*>(row.columns[0])[i];
  for (int i = 0; i < Formulas::kContinuous; ++i)
    job.samples[(own * Formulas::kContinuous) + i] = static_cast<float*>(row.columns[1])[i];
}

// The first warp acts, and the others pass recurrent states on.
template <typename Formulas>
__device__ void ActStep(const Acting& job) {
  const RolloutView& batch = job.batch;
  const StepNumber number = job.number != nullptr
                                ? StepNumber(*job.number)
                                : StepNumber{*job.iteration, job.step, job.step < batch.steps};
  const int first = static_cast<int>(blockIdx.x * Acting::kEnvsInBlock);
  const int count = Least(+Acting::kEnvsInBlock, job.count - first);
  if (static_cast<int>(threadIdx.x) < count) ActIn<Formulas>(job, number, first + threadIdx.x);
  constexpr int kSharers = Acting::kStateThreads / Acting::kEnvsInBlock;
  const int helper = static_cast<int>(threadIdx.x) - kWarp;
  if (const int own = first + (helper / kSharers);
      helper >= 0 && number.acts && own < first + count) {
    if (const SlotStep slot = SlotAt(job, number.step, own); slot.observes) {
      batch.PassState(slot.position, job.first + own, OutputsAt(job, slot, own + 1) - batch.state,
                      helper % kSharers, kSharers);
    }
  }
  if (job.tickets == nullptr) return;
  __syncthreads();
  if (threadIdx.x > 0) return;
  __threadfence_system();
  job.tickets[blockIdx.x] = job.number->ticket;
}

// In these two a thread has a row.
template <typename Formulas>
__device__ void ValueTruncations(const TruncatedValues& job) {
  if (ThreadIndex() >= job.count) return;
  const int64_t own = job.first + ThreadIndex();
  job.next_values[job.all.steps[own]] = ValueOf<Formulas>(
      job.outputs + (ThreadIndex() * job.columns), job.all.masks + (own * Formulas::kMaskBytes),
      job.scratch + (ThreadIndex() * Formulas::kScratch));
}

template <typename Formulas>
__device__ void ReassessRows(const Reassessment& job) {
  if (ThreadIndex() >= job.count) return;
  FormulaRow row{.outputs = job.outputs + (ThreadIndex() * job.columns),
                 .scratch = job.scratch + (ThreadIndex() * Formulas::kScratch)};
  row.Locate(job.table, job.first + ThreadIndex());
  Formulas::Reassess::Run(row);
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ACTING_H_
