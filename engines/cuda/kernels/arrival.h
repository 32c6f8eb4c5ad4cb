// Brings the steps of some of a batch's slots into its rollout, and on into a replay.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ARRIVAL_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ARRIVAL_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "engines/cuda/kernels/acting_layout.h"
#include "engines/replay/replay_view.h"
#include "engines/rollout_view.h"

namespace hogpen::fused {

// Takes a step from a feeder's memory.
struct Arrival {
  // The most that can be read at once.
  int word_bytes() const {
    if (widens)
      return (observation_bytes | frame_bytes) % 4 == 0 && batch.row_bytes % 16 == 0 ? 4 : 1;
    const int64_t all = observation_bytes | frame_bytes | batch.row_bytes;
    return all % 16 == 0 ? 16 : (all % 8 == 0 ? 8 : (all % 4 == 0 ? 4 : 1));
  }

  RolloutView batch;
  int first = 0;
  int count = 0;
  int64_t observation_bytes = 0;
  // Above 0, a row that `continues` has the frames of the step before, moved on by one of this
  // size. Only its newest is read.
  int64_t frame_bytes = 0;
  int mask_bytes = 0;
  bool widens = false;  // Whether each byte becomes a float, times `scale`.
  float scale = 1;
  const FedNumber* number = nullptr;
  const SlotStep* slots = nullptr;
  const std::byte* observations = nullptr;
  const std::byte* last_observations = nullptr;
  const uint8_t* continues = nullptr;
  const uint8_t* masks = nullptr;
  const uint8_t* last_masks = nullptr;
  TableView actions;  // The feeder's table, for StepNumber::taught.
  // On the device, for the kernels that follow. The rows and the masks are those of the
  // observations, and then those of the last ones.
  FedNumber* own_number = nullptr;
  SlotStep* own_slots = nullptr;
  int32_t* rows = nullptr;
  uint8_t* own_masks = nullptr;
};

void Receive(const Arrival& arrival, cudaStream_t stream);

// RolloutView::Carry, before a rollout's first Arrival.
struct Carrying {
  RolloutView batch;
  RolloutView before;
  int first = 0;
  int count = 0;
  const SlotStep* slots = nullptr;
};

void Carry(const Carrying& carrying, cudaStream_t stream);

// Adds the one step that a rollout has to a replay.
struct Storing {
  RolloutView batch;
  ReplayView replay;
  int first = 0;
  int count = 0;
  // An Arrival's own. Environments on the GPU have masks alone.
  const SlotStep* slots = nullptr;
  const uint8_t* masks = nullptr;
  // Null if those have only just been made.
  const ActingIteration* iteration = nullptr;
  const std::byte* hindsight = nullptr;  // In a feeder's memory.
};

void StoreSteps(const Storing& storing, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ARRIVAL_H_
