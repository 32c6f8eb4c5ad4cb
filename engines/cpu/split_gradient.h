// One minibatch's gradient, of which each of several actors computes a part from its own rows.
//
// Each writes its part to shared memory. After a barrier each adds up one slice of the total, and
// after another takes the optimizer's step on that slice, whose moments never leave its core.
//
// A wide linear layer's part would be as large as its weights, however few rows made it. For such a
// layer an actor leaves the two factors of that product, its rows' inputs and output gradients.
// Whoever has a slice of the matrix multiplies those of all rows.
#ifndef HOGPEN_ENGINES_CPU_SPLIT_GRADIENT_H_
#define HOGPEN_ENGINES_CPU_SPLIT_GRADIENT_H_

#include <cstdint>
#include <span>
#include <vector>

#include "engines/cpu/buffer.h"
#include "engines/cpu/gradient_part.h"
#include "engines/cpu/kernels/kernels.h"
#include "models/graph/architecture.h"

namespace hogpen::cpu {

struct SplitSpec {
  int parts = 1;
  int rows = 0;  // The most that a part has. With 0, no layer leaves factors.
};

// One actor's end.
class SplitGradient {
 public:
  static int64_t Floats(const Architecture& model, SplitSpec spec);

  // `memory` has Floats(), starts as zeros, and has the total at its start.
  SplitGradient(const Kernels& kernels, const Architecture& model, SplitSpec spec,
                std::span<float> memory, int index);

  // One of these three fills this actor's part: a trainer that was given part(), a copy of a mean
  // over so many rows if there are no factors, or zeros.
  const GradientPart& part() const { return part_; }
  void Put(std::span<const float> mean, int rows) const;
  void Clear() const;

  // Once all have: writes this actor's slice of the total, times `factor`, and returns the sum of
  // the slice's squares.
  double SumSlice(float factor) const;
  const WeightSlice& slice() const { return slice_; }
  std::span<float> total() const { return total_; }

 private:
  // Weights of the slice that lie in one factored matrix, or in none.
  struct Piece {
    int64_t first = 0;
    int64_t end = 0;
    Gemm product{};     // Of the matrix's rows that it touches. Without rows, parts are added.
    int64_t start = 0;  // Of the piece in that product.
    std::vector<Offsets> tables;
  };

  void AddPiece(int64_t first, int64_t end, const TensorSlot* matrix, const Factors& all);

  const Kernels& kernels_;
  int parts_;
  std::span<float> total_;
  WeightSlice slice_;
  GradientPart part_;
  std::vector<Piece> pieces_;
  Buffer product_;
};

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_SPLIT_GRADIENT_H_
