// One step of a formula. The CPU's vector kernels include this, so it has only plain data.
#ifndef HOGPEN_OBJECTIVES_FORMULA_NODE_H_
#define HOGPEN_OBJECTIVES_FORMULA_NODE_H_

#include <cstdint>

#include "objectives/scalars.h"

namespace hogpen {

// What a formula reads and writes for one row. Its named columns follow these.
enum FormulaBuffer : uint8_t {
  kOutputBuffer,       // The model's.
  kCoefficientBuffer,  // The same for every row.
  kUniformBuffer,      // Fresh draws. A row's uniform ones are drawn before its normal ones.
  kNormalBuffer,
  kGradientBuffer,  // Of a loss, for each output. It starts as zeros, and results add to it.
  kFigureBuffer,    // A loss, its statistics and then its priority.
  kFirstColumn,
};

// Values in a row of a buffer: `count` neighbours, so many `times`, each `stride` after the last.
struct Places {
  int32_t first = 0;
  int32_t count = 1;
  int32_t times = 1;
  int32_t stride = 0;
};

// A node has `width` values for each row. An operand with fewer is repeated: each of its values
// serves as many consecutive ones. An operand with more is reduced in consecutive groups.
struct FormulaNode {
  enum Kind : uint8_t {
    kConstant,
    kRead,
    kIndex,       // Counts from 0 in each group of `places.count`.
    kMap,         // `scalar` of its operands.
    kFold,        // Joins each group's values with `scalar`, from first to last.
    kCountBelow,  // How many of a group's running sums are at most the second operand.
    kRebin,       // As Rebin in objectives/term.h.
  };

  Kind kind = kConstant;
  Scalar scalar = Scalar::kCopy;
  int32_t width = 1;
  float constant = 0;
  int32_t buffer = 0;
  Places places;
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_FORMULA_NODE_H_
