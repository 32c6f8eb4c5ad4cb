// The jobs of a node's weight matrix: its products forward and back, and its gradient.
//
// A product is part of a region, unless its weights are so many that whole-matrix kernels are
// faster. Those are cuBLASLt's for large ones in bfloat16, and else the project's own.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_JOBS_MATRIX_H_
#define HOGPEN_ENGINES_CUDA_FUSED_JOBS_MATRIX_H_

#include <cstddef>
#include <cstdint>

#include "engines/cuda/fused/job.h"
#include "engines/cuda/fused/schedule.h"
#include "engines/cuda/fused/weight_forms.h"
#include "engines/cuda/kernels/gemm.h"
#include "engines/cuda/kernels/patches.h"
#include "models/graph/operations/node.h"

namespace hogpen::fused {

class Matrix {
 public:
  // `weight` and `bias` index the node's tensors. `columns` are the indices within a row of the
  // weight that go with the columns of the left side. Each `group` of outputs is padded to a
  // multiple of 8, unless that is 0.
  Matrix(const Schedule& schedule, const Node& node, size_t weight, size_t bias, Offsets columns,
         int64_t group = 0);

  const Offsets& rows() const { return rows_; }
  const Offsets& columns() const { return columns_; }
  int64_t outputs() const { return std::ssize(rows_); }

  // For the lines of arrays.
  Job Forward(Array* x, Array* y) const;
  Job Back(Array* of_y, Array* of_x) const;
  void Differentiate(Schedule& schedule, Array* x, Array* of_y) const;

  // For the project's own kernel. These leave out the left side and the result.
  Gemm ForwardGemm() const;
  Gemm GemmOf(const Offsets& rows, const Offsets& columns) const;
  // For Multiply of a region.
  const void* Fragments(bool transposed) const;
  float* Bias() const;

  // For windows of a dense image. `left` has all but its values.
  static Job Convolve(const Gemm& gemm, const Patches& left, Array* x, Array* y,
                      gpu::DeviceArena& arena);
  void Differentiate(Schedule& schedule, const Patches& left, Array* x, Array* of_y) const;

 private:
  bool FitsRegion(const Array& x) const;
  Job Product(bool transposed, Array* from, Array* to) const;
  void StartProduct(bool transposed, const Job& job, const ArrayMemory& memory,
                    Launches& stage) const;
  void StartGradient(const Job& job, const Patches& inputs, const Patches& gradients,
                     bool with_bias, Launches& stage) const;
  // For so many blocks' shares of the gradients.
  float* WeightParts(int64_t outputs, int64_t inputs, int64_t count) const;
  float* BiasParts(int64_t outputs, int64_t count) const;

  const NetworkSpec* spec_;
  gpu::DeviceArena* arena_;
  WeightForms* forms_;
  int launch_rows_;  // Of its products.
  int weight_;       // Among the graph's tensors. These are -1 unless it is trained.
  int bias_;
  Offsets rows_;
  Offsets columns_;
  Offsets biases_;  // Empty if it has none.
};

// Completes a product for the project's own kernel, with the job's result and what it has absorbed.
Gemm ForJob(Gemm gemm, const Patches& left, const Job& job, const ArrayMemory& memory);
// Throws RunError for more lines than the kernels count.
int LineCount(int64_t lines);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_JOBS_MATRIX_H_
