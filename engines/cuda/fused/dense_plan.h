// Lays a small network of linear layers out for engines/cuda/kernels/dense_network.h.
//
// That is towers side by side, each from the observation to some of the outputs, with an activation
// that can be fused after any layer.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_DENSE_PLAN_H_
#define HOGPEN_ENGINES_CUDA_FUSED_DENSE_PLAN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engines/cuda/fused/network.h"
#include "engines/cuda/kernels/dense_layout.h"
#include "gpu/launch.h"

namespace hogpen::fused {

class DensePlan {
 public:
  // Empty if the model is anything else, or too large. A block has `scratch_bytes` for each row
  // too.
  static std::optional<DensePlan> For(const NetworkSpec& spec, int64_t scratch_bytes = 0,
                                      const gpu::GpuLimits& limits = gpu::CurrentLimits());

  int block_rows() const { return block_rows_; }
  // With a block for every block_rows().
  gpu::LaunchShape Shape() const {
    return {.across = gpu::Blocks(spec_.rows, block_rows_), .shared_bytes = shared_bytes_};
  }
  // Defines Model, in namespace hogpen::fused.
  std::string Source() const;

  // For going forward. Bind those for the gradient afterwards.
  DenseWeights Bind(WeightForms& forms) const;

  struct Layer {
    DenseLayer layout;
    int tensor = 0;  // Any one of its own.
    // In the flat buffer, for each output and input. The trained ones leave out what is constant.
    Offsets rows;
    Offsets columns;
    Offsets biases;
    Offsets trained_rows;
    Offsets trained_biases;
    bool first = false;  // Of its tower.
  };
  const std::vector<Layer>& layers() const { return layers_; }

 private:
  explicit DensePlan(const NetworkSpec& spec) : spec_(spec) {}

  // These return false if they cannot.
  bool ReadTowers();
  bool ReadTower(std::vector<int> ends);
  bool AddLayer(const std::vector<int>& nodes, Activation activation);
  bool Place(int64_t scratch_bytes, const gpu::GpuLimits& limits);
  void KeepGradients();

  NetworkSpec spec_;
  std::vector<Layer> layers_;
  std::vector<int> used_;  // Tensors.
  int block_rows_ = 0;
  int most_tiles_ = 8;  // That a warp multiplies at once.
  int outputs_at_ = 0;
  int scratch_at_ = 0;
  size_t shared_bytes_ = 0;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_DENSE_PLAN_H_
