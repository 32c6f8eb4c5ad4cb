// The optimizers of the `fused` engine on a CPU.
#ifndef HOGPEN_ENGINES_CPU_KERNEL_OPTIMIZER_H_
#define HOGPEN_ENGINES_CPU_KERNEL_OPTIMIZER_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engines/cpu/buffer.h"
#include "engines/cpu/gradient_part.h"
#include "engines/cpu/kernels/kernels.h"
#include "engines/engine.h"
#include "engines/weight_update.h"

namespace hogpen::cpu {

class KernelOptimizer final : public Optimizer {
 public:
  KernelOptimizer(const Kernels& kernels, const EngineSpec& spec);

  void Apply(std::span<const float> gradient, float learning_rate) override {
    Apply(gradient, UpdateRates{learning_rate});
  }
  void Apply(std::span<const float> gradient, UpdateRates rates);
  // One actor's share of the update `number`, which the caller counts. It is on `gradient` times
  // `scale`. Muon's matrices go to the actors in turn, whichever slices they lie in.
  void Apply(std::span<const float> gradient, float scale, UpdateRates rates, int64_t number,
             const WeightSlice& slice);

 private:
  // Steps the weights from `first` to `end`, whose gradient starts at `gradient`, and moves their
  // target. They are `shared` if other cores have just read them.
  void Descend(const OptimizerStep& step, int64_t first, int64_t end, const float* gradient,
               float scale, float target_rate, bool shared);
  // Returns Muon's direction for that matrix, and moves its momentum on.
  const float* Orthogonalize(const WeightRange& range, const float* gradient, float scale);
  // c = a b, where `b` is dense, and value (i, k) of `a` is at i * a_row + k * a_depth.
  void Multiply(int64_t rows, int64_t columns, int64_t depth, const float* a, int64_t a_row,
                int64_t a_depth, const float* b, float* c);

  const Kernels& kernels_;
  const SharedModel& model_;
  OptimizerSettings settings_;
  std::vector<WeightRange> ranges_;
  Buffer scaled_;
  // For Muon: two matrices as large as any of the model's, and two of a shorter side squared.
  std::array<Buffer, 2> matrices_;
  std::array<Buffer, 2> squares_;
  std::array<Offsets, 3> offsets_;
};

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_KERNEL_OPTIMIZER_H_
