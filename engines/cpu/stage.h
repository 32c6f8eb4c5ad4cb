// One step of a planned network: a layer, or a change of layout.
//
// A stage gets its memory when it is made. Activations and their gradients are dense rows in
// Buffers. No result depends on an earlier call, but for what Pack and Forward leave for Backward.
#ifndef HOGPEN_ENGINES_CPU_STAGE_H_
#define HOGPEN_ENGINES_CPU_STAGE_H_

#include <cstdint>
#include <memory>

#include "engines/cpu/kernels/kernels.h"
#include "models/architecture.h"

namespace hogpen::cpu {

struct StageSpec {
  const Kernels& kernels;
  const Layer& layer;
  // The flat buffer. A bias follows each weight and is padded, which gives both their slack.
  const float* weights = nullptr;
  float* gradient = nullptr;  // Laid out likewise. Null if there is no backward pass.
  int64_t max_rows = 1;
  bool input_gradient = false;  // Whether Backward gets a `dx`.
  bool channels_last = false;   // Whether the input is an image that is not in PyTorch's layout.
  bool relu = false;  // Whether Forward ends in a ReLU. Backward's `dy` is from before it.
};

class Stage {
 public:
  Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  // Renews whatever the stage derives from the weights.
  virtual void Pack() {}
  virtual void Forward(int64_t rows, const float* x, float* y) = 0;
  // Follows a Forward with the same `x` and `y`. Overwrites the layer's part of the flat gradient,
  // and `dx` unless it is null.
  virtual void Backward(int64_t rows, const float* x, const float* y, const float* dy,
                        float* dx) = 0;
};

// Its output is channels-last. So must its input be, for an input gradient.
std::unique_ptr<Stage> MakeConv(const StageSpec& spec);
std::unique_ptr<Stage> MakeLinear(const StageSpec& spec);
std::unique_ptr<Stage> MakeLayerNorm(const StageSpec& spec);
std::unique_ptr<Stage> MakeActivation(const StageSpec& spec);
// Puts the layer's input, an image, in the other of the two layouts.
std::unique_ptr<Stage> MakeRelayout(const StageSpec& spec);

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_STAGE_H_
