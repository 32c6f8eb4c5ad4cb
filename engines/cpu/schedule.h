// Turns a graph into stages, and decides each one's layout and memory.
#ifndef HOGPEN_ENGINES_CPU_SCHEDULE_H_
#define HOGPEN_ENGINES_CPU_SCHEDULE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "engines/cpu/buffer.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {

struct Step {
  struct Sum {
    float* to;
    const float* from;
    int64_t size;
  };

  std::unique_ptr<Stage> stage;
  std::vector<const float*> x;
  Buffer y;
  int64_t size = 0;   // Of one row of `y`.
  bool relu = false;  // Whether it ends in a ReLU that the writers of `dy` have not passed through.

  float* dy = nullptr;  // Null if the backward pass skips it.
  std::vector<float*> dx;
  // A stage overwrites its gradients. Where something has other users too, it gets memory of its
  // own for them, which is then added.
  std::vector<Sum> input_sums;  // Of one row's size.
  std::vector<Sum> tensor_sums;
};

struct Schedule {
  // From `output_gradient` to `gradient`, the flat buffer that it was made with. Follows the steps'
  // Forward.
  void Backward(const Kernels& kernels, int64_t rows, float* gradient) const;

  std::vector<Step> steps;
  const float* outputs = nullptr;
  float* output_gradient = nullptr;
  const float* input_gradient = nullptr;  // If the input is learned, and reaches the outputs.
  std::vector<const TensorSlot*> summed;  // Those whose gradients must start as zeros.
  std::vector<Buffer> memory;
};

// `common` has what the specs of all stages share. Throws UsageError if no stage runs a node.
Schedule MakeSchedule(const StageSpec& common, const float* input);

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_SCHEDULE_H_
