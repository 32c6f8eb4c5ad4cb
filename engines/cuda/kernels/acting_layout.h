// What the generated kernels that act, and that step environments, are launched with.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ACTING_LAYOUT_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ACTING_LAYOUT_H_

#include <cstddef>
#include <cstdint>

#include "common/info_figures.h"
#include "common/random.h"
#include "engines/cuda/kernels/region_pass.h"
#include "engines/rollout_view.h"

namespace hogpen::fused {

struct FedNumber : StepNumber {
  uint32_t ticket = 0;
};

// Values the states of some of a batch's slots, and chooses their actions.
struct Acting {
  static constexpr int kEnvsInBlock = 32;
  static constexpr int kStateThreads = 7 * kEnvsInBlock;

  HOGPEN_ANY_DEVICE int blocks() const { return (count + kEnvsInBlock - 1) / kEnvsInBlock; }

  RolloutView batch;
  const Random* streams = nullptr;  // For each of the batch's slots.
  int first = 0;
  int count = 0;
  // Either a feeder's number and slots,
  const FedNumber* number = nullptr;
  const SlotStep* slots = nullptr;
  // or these two.
  const ActingIteration* iteration = nullptr;
  int step = 0;
  // For the observations, and then for a feeder's last ones. An opponent has only the first.
  const float* outputs = nullptr;
  const float* opponent_outputs = nullptr;
  int columns = 0;
  const uint8_t* masks = nullptr;
  float* scratch = nullptr;
  // For a feeder. Each block then writes the ticket.
  int32_t* choices = nullptr;
  float* samples = nullptr;
  volatile uint32_t* tickets = nullptr;
};

// Some rows of a rollout, with the outputs that the model has for them now.
struct Reassessment {
  TableView table;
  int64_t first = 0;
  int count = 0;
  const float* outputs = nullptr;
  int columns = 0;
  float* scratch = nullptr;
};

// The last observations of a rollout's truncated episodes, in no order. They wait for their values.
struct Truncations {
  int32_t* count = nullptr;  // Null if none are needed.
  std::byte* rows = nullptr;
  uint8_t* masks = nullptr;
  int32_t* steps = nullptr;  // As RolloutView::Index.
};

// Some of those, with the model's outputs for them.
struct TruncatedValues {
  Truncations all;
  int first = 0;
  int count = 0;
  const float* outputs = nullptr;
  int columns = 0;
  float* scratch = nullptr;
  float* next_values = nullptr;
};

// The memory of a DeviceEnvironment's copies.
struct EnvironmentStep {
  RolloutView batch;
  int count = 0;  // Each has a consecutive slot of the batch for each of its agents.
  void* slots = nullptr;
  std::byte* scratch = nullptr;
  int64_t scratch_bytes = 0;
  const void* constants = nullptr;
  uint8_t* masks = nullptr;        // As in Acting.
  InfoFigures* figures = nullptr;  // For each figure, each copy's since they were last summed.
  InfoFigures* sums = nullptr;
  int32_t* fault = nullptr;
  // To start them.
  Random* starts = nullptr;
  const std::byte* first_state = nullptr;
  int64_t first_state_bytes = 0;
  // For one step.
  int step = 0;
  int in_block = 1;      // Copies, at most a warp's.
  int staged_bytes = 0;  // For each one's observation in shared memory, or 0.
  Truncations truncations;
};

struct WholeRollout : EnvironmentStep {
  const Random* streams = nullptr;
  const ActingIteration* iteration = nullptr;
  RegionPass pass;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ACTING_LAYOUT_H_
