// y = x * transpose(weight) + bias for dense rows. Both backward products work in PyTorch's layout
// as it is.
#ifndef HOGPEN_ENGINES_CPU_DENSE_H_
#define HOGPEN_ENGINES_CPU_DENSE_H_

#include <cstdint>
#include <optional>

#include "engines/cpu/buffer.h"
#include "engines/cpu/packed_weights.h"
#include "engines/cpu/rounded_weights.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {

class Dense {
 public:
  // `weight` and `bias` index the node's tensors. It may lack the second.
  Dense(const StageSpec& spec, size_t weight, size_t bias, int64_t max_rows);

  void Pack();
  void Forward(int64_t rows, const float* x, float* y, bool relu = false);
  void TensorGradients(int64_t rows, const float* x, const float* dy) const;
  // `gate` is as in a Gemm.
  void InputGradient(int64_t rows, const float* dy, float* dx, bool add = false,
                     const float* gate = nullptr);

 private:
  const Kernels& kernels_;
  int64_t inputs_;
  int64_t outputs_;
  const float* weight_;
  const float* bias_;
  Buffer zeros_;  // In place of a bias.
  float* weight_gradient_ = nullptr;
  float* bias_gradient_ = nullptr;
  const Factors* factors_ = nullptr;
  std::optional<PackedWeights> packed_;
  RoundedWeights forward_;
  RoundedWeights backward_;
  Offsets input_rows_;
  Offsets output_rows_;
  Offsets input_columns_;
  Offsets output_columns_;
  Offsets weight_rows_;
};

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_DENSE_H_
