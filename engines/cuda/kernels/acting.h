// One step of some of a batch's environments, before and after the network.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ACTING_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ACTING_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "engines/cuda/kernels/batch_view.h"

namespace hogpen::fused {

struct StepNumber {
  ActingTurn turn;
  int step = 0;
  uint32_t ticket = 0;
};

// Takes a step from a feeder's memory.
struct Arrival {
  // The most that can be read at once.
  int word_bytes() const {
    if (widens)
      return (observation_bytes | frame_bytes) % 4 == 0 && batch.row_bytes % 16 == 0 ? 4 : 1;
    const int64_t all = observation_bytes | frame_bytes | batch.row_bytes;
    return all % 16 == 0 ? 16 : (all % 8 == 0 ? 8 : (all % 4 == 0 ? 4 : 1));
  }

  BatchView batch;
  int first = 0;
  int count = 0;
  int64_t observation_bytes = 0;
  // Above 0, a row that `continues` has the frames of the step before, moved on by one of this
  // size. Only its newest is read.
  int64_t frame_bytes = 0;
  int mask_bytes = 0;
  bool widens = false;  // Whether each byte becomes a float, times `scale`.
  float scale = 1;

  const StepNumber* number = nullptr;
  const std::byte* observations = nullptr;
  const std::byte* last_observations = nullptr;
  const uint8_t* continues = nullptr;
  const float* rewards = nullptr;
  const Ending* endings = nullptr;
  const uint8_t* masks = nullptr;  // Those of the observations, and then those of the last ones.

  // On the device, for the network and for Act. The rows are in the order of the masks.
  StepNumber* own_number = nullptr;
  int32_t* rows = nullptr;
  uint8_t* own_masks = nullptr;
};

// Values the states and chooses the actions.
struct Acting {
  static constexpr int kEnvsInBlock = 32;
  HOGPEN_ANY_DEVICE int blocks() const { return (count + kEnvsInBlock - 1) / kEnvsInBlock; }

  BatchView batch;
  Distribution policy;
  int first = 0;
  int count = 0;
  // Either a feeder's number, or these two.
  const StepNumber* number = nullptr;
  const ActingTurn* turn = nullptr;
  int step = 0;

  // For the observations and then the last ones.
  float* outputs = nullptr;
  int columns = 0;
  const uint8_t* masks = nullptr;
  float* scratch = nullptr;  // A float for each logit of each environment.

  // For a feeder. Each block then writes the ticket.
  int32_t* choices = nullptr;
  float* samples = nullptr;
  volatile uint32_t* tickets = nullptr;
};

void Receive(const Arrival& arrival, cudaStream_t stream);
void Act(const Acting& acting, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ACTING_H_
