// The copies of the weights that one network's kernels read, and the parts of the gradient that
// they write.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_WEIGHT_FORMS_H_
#define HOGPEN_ENGINES_CUDA_FUSED_WEIGHT_FORMS_H_

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "engines/cuda/kernels/weights.h"
#include "gpu/device_arena.h"

namespace hogpen::fused {

// Indices, where a negative one stands for a zero.
using Offsets = std::vector<int32_t>;
Offsets Strided(int64_t count, int64_t first = 0, int64_t step = 1);
Offsets Padded(Offsets offsets, int64_t multiple);

// Each matrix has value (i, j) at rows[i] + columns[j] of the flat buffer.
class WeightForms {
 public:
  // `gradient` is the flat buffer that the parts will be collected in.
  explicit WeightForms(gpu::DeviceArena& arena, float* gradient = nullptr)
      : arena_(arena), gradient_(gradient) {}

  Tensor Copy(const Offsets& rows, const Offsets& columns, bool bf16, bool fragments = false);
  // With marks as in WeightMap.
  Tensor Copy(const Offsets& rows, const Offsets& columns, bool bf16, const Offsets& row_marks,
              const Offsets& column_marks);
  void Refresh(const float* weights, cudaStream_t stream) const {
    CopyWeights(copies_, weights, stream);
  }
  const std::vector<WeightCopy>& copies() const { return copies_; }

  // Memory for `count` matrices. `tensor` tells whether there have been others for the same
  // weights.
  float* Parts(int tensor, const Offsets& rows, const Offsets& columns, int64_t count);
  const std::vector<GradientParts>& parts() const { return parts_; }

 private:
  WeightMap Map(const Offsets& rows, const Offsets& columns);
  WeightCopy& Add(const Offsets& rows, const Offsets& columns, bool bf16);

  gpu::DeviceArena& arena_;
  float* gradient_;
  std::vector<WeightCopy> copies_;
  std::map<std::tuple<Offsets, Offsets, bool, bool>, Tensor> known_;
  std::vector<GradientParts> parts_;
  std::vector<int> tensors_;  // Of each of those.
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_WEIGHT_FORMS_H_
