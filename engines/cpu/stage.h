// One step of a planned network: a node, or a change of layout.
//
// A stage gets its memory when it is made. Activations and their gradients are dense rows in
// Buffers. No result depends on an earlier call, but for what Pack and Forward leave for Backward.
#ifndef HOGPEN_ENGINES_CPU_STAGE_H_
#define HOGPEN_ENGINES_CPU_STAGE_H_

#include <cstdint>
#include <memory>
#include <span>

#include "engines/cpu/gradient_part.h"
#include "engines/cpu/kernels/kernels.h"
#include "models/graph/graph.h"

namespace hogpen::cpu {

// What a recurrent stage reads and writes beside its operands. With n sequences, step t of sequence
// s is row t * n + s.
struct Sequences {
  int64_t steps = 1;
  const float* goes_on = nullptr;  // For each row: 0 if it starts an episode.
  const float* state = nullptr;    // The model's before the first step, for each sequence.
  float* next_state = nullptr;     // After the last. Null if it is not wanted.
};

struct StageSpec {
  const Shape& input(size_t index = 0) const { return graph.shape(node.inputs[index]); }
  const TensorSlot& slot(size_t tensor) const { return graph.slot(node, tensor); }
  // These two are null for a tensor that the node does not have.
  const float* Weights(size_t tensor) const {
    return tensor < node.tensors.size() ? weights + slot(tensor).offset : nullptr;
  }
  float* Gradient(size_t tensor) const {
    return tensor < node.tensors.size() ? gradient + slot(tensor).offset : nullptr;
  }

  const Kernels& kernels;
  const Graph& graph;
  const Node& node;
  const float* weights = nullptr;  // The flat buffer, which another follows as its slack.
  float* gradient = nullptr;       // Laid out likewise. Null if there is no backward pass.
  int64_t max_rows = 1;
  bool input_gradient = false;  // Whether Backward gets a first `dx`.
  bool channels_last = false;   // Whether the inputs are images that are not in PyTorch's layout.
  bool relu = false;  // Whether Forward ends in a ReLU. Backward's `dy` is from before it.
  Sequences sequences;
  std::span<const Factors> factors;  // Written in place of those tensors' gradients.
};

class Stage {
 public:
  using Inputs = std::span<const float* const>;
  using Gradients = std::span<float* const>;

  Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  // Renews whatever the stage derives from the weights.
  virtual void Pack() {}
  virtual void Forward(int64_t rows, Inputs x, float* y) = 0;
  // Follows a Forward with the same `x` and `y`, once. Overwrites the gradients of its tensors, and
  // each `dx` that is not null. Without tensors, one at least is not.
  virtual void Backward(int64_t rows, Inputs x, const float* y, const float* dy, Gradients dx) = 0;
  // For a stage whose only input is a ReLU's result. If true, `dx` will be from before that ReLU.
  virtual bool TakeOverRelu() { return false; }
};

// What is known of a node's first input before its stage is chosen.
struct StageQuery {
  const Node& node;
  bool channels_last = false;
  bool learned = false;
};

struct StagePlan {
  // Null if the output is the input's own memory.
  std::unique_ptr<Stage> (*make)(const StageSpec&) = nullptr;
  bool takes_channels_last = false;
  bool gives_channels_last = false;
  bool can_rectify = false;
};

template <typename T>
std::unique_ptr<Stage> Make(const StageSpec& spec) {
  return std::make_unique<T>(spec);
}

#define HOGPEN_ROW(enumerator, name, family) StagePlan Plan##family(const StageQuery& query);
HOGPEN_OPERATIONS(HOGPEN_ROW)
#undef HOGPEN_ROW

// Puts an image in the other of the two layouts.
std::unique_ptr<Stage> MakeRelayout(const Kernels& kernels, const Shape& image, bool channels_last);

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_STAGE_H_
