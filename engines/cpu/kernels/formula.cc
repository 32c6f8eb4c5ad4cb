// Runs a formula's steps, with a vector across rows.
#include <cstdint>

#include "engines/cpu/kernels/exponential.h"
#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"
#include "objectives/scalars.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

// What objectives/scalars.h asks of an engine.
namespace scalars {

Vector Where(Integers condition, Vector then, Vector otherwise) {
  return condition ? then : otherwise;
}
Vector Flag(Integers condition) { return Keep(condition, Broadcast(1)); }
Vector Detach(Vector a) { return a; }
using HOGPEN_ISA::Log, HOGPEN_ISA::Tanh;

// Exactly 0 and infinity beyond its range, as for a masked logit.
Vector Exp(Vector a) {
  return a < -87 ? Vector{} : (a > 88 ? Broadcast(__builtin_inff()) : HOGPEN_ISA::Exp(a));
}

// Calls `with` with the operation, as a function of three vectors.
template <typename With>
[[gnu::always_inline]] inline void Choose(Scalar scalar, With with) {
  // NOLINTBEGIN(misc-redundant-expression): a NaN differs from itself.
  switch (scalar) {
#define HOGPEN_ROW(name, count, value, ...) \
  case Scalar::name:                        \
    return with(                            \
        [](Vector a, [[maybe_unused]] Vector b, [[maybe_unused]] Vector c) { return value; });
    HOGPEN_SCALARS(HOGPEN_ROW)
#undef HOGPEN_ROW
  }
  // NOLINTEND(misc-redundant-expression)
}

}  // namespace scalars

// Goes through the values of an operand, each as often as it is repeated.
struct Cursor {
  void Advance(int64_t stride) {
    if (--left > 0) return;
    left = repeats;
    values += stride;
  }

  const float* values;
  int32_t repeats;
  int32_t left = repeats;
};

Cursor CursorOf(const Instruction& step, int operand) {
  return {step.operands[operand], step.node.width / step.widths[operand]};
}

void Map(const Instruction& step, int64_t stride, int64_t rows) {
  scalars::Choose(step.node.scalar, [&](auto value) {
    Cursor a = CursorOf(step, 0);
    Cursor b = CursorOf(step, 1);
    Cursor c = CursorOf(step, 2);
    float* y = step.values;
    for (int i = step.node.width; i > 0; --i, y += stride) {
      for (int64_t row = 0; row < rows; row += kLanes)
        Store(value(Load(a.values + row), Load(b.values + row), Load(c.values + row)), y + row);
      a.Advance(stride);
      b.Advance(stride);
      c.Advance(stride);
    }
  });
}

// `reduce` gets a group's first vector, their number, and the place of its result.
template <typename Reduce>
void ForEachGroup(const Instruction& step, int64_t stride, int64_t rows, Reduce reduce) {
  const int64_t size = step.widths[0] / step.node.width;
  for (int64_t group = 0; group < step.node.width; ++group) {
    for (int64_t row = 0; row < rows; row += kLanes) {
      const int64_t place = (group * stride) + row;
      Store(reduce(step.operands[0] + (group * size * stride) + row, size, place),
            step.values + place);
    }
  }
}

void Fold(const Instruction& step, int64_t stride, int64_t rows) {
  scalars::Choose(step.node.scalar, [&](auto value) {
    ForEachGroup(step, stride, rows, [&](const float* x, int64_t size, int64_t /*place*/) {
      Vector result = Load(x);
      for (int64_t i = 1; i < size; ++i) result = value(result, Load(x + (i * stride)), result);
      return result;
    });
  });
}

void CountBelow(const Instruction& step, int64_t stride, int64_t rows) {
  ForEachGroup(step, stride, rows, [&](const float* x, int64_t size, int64_t place) {
    const Vector limit = Load(step.operands[1] + place);
    Vector sum{};
    Vector count{};
    for (int64_t i = 0; i + 1 < size; ++i)
      count += scalars::Flag((sum += Load(x + (i * stride))) <= limit);
    return count;
  });
}

void Rebin(const Instruction& step, int64_t stride, int64_t rows) {
  const int32_t width = step.node.width;
  const Vector last = Broadcast(static_cast<float>(width - 1));
  __builtin_memset(step.values, 0, width * stride * sizeof(float));
  for (int64_t row = 0; row < rows; row += kLanes) {
    const Vector first = Load(step.operands[1] + row);
    const Vector each = Load(step.operands[2] + row);
    for (int32_t j = 0; j < width; ++j) {
      Vector place = first + (each * static_cast<float>(j));
      place = place > 0 ? (place < last ? place : last) : Vector{};
      const Integers below = __builtin_convertvector(place < last - 1 ? place : last - 1, Integers);
      const Vector weight = Load(step.operands[0] + (j * stride) + row);
      const Vector upper = weight * (place - __builtin_convertvector(below, Vector));
      const Vector lower = weight - upper;
      for (int lane = 0; lane < kLanes; ++lane) {
        float* const to = step.values + (below[lane] * stride) + row + lane;
        to[0] += lower[lane];
        to[stride] += upper[lane];
      }
    }
  }
}

void Fill(const Instruction& step, int64_t stride, int64_t rows) {
  for (int32_t i = 0; i < step.node.width; ++i) {
    const Vector value = Broadcast(static_cast<float>(i % step.node.places.count));
    for (int64_t row = 0; row < rows; row += kLanes) Store(value, step.values + (i * stride) + row);
  }
}

// Calls `move` with each of a buffer's values, and the float that it has among the step's.
template <typename T, typename Move>
void Transfer(const Instruction& step, const FormulaChunk& chunk, Cursor own, Move move) {
  const BoundBuffer buffer = chunk.buffers[step.node.buffer];
  const Places places = step.node.places;
  for (int64_t time = 0; time < places.times; ++time) {
    for (int64_t i = 0; i < places.count; ++i, own.Advance(chunk.stride)) {
      T* const column = static_cast<T*>(buffer.data) + places.first + (time * places.stride) + i;
      auto* const values = const_cast<float*>(own.values);
      if (buffer.rows == nullptr) {
        for (int64_t row = 0; row < chunk.rows; ++row)
          move(column[(chunk.first + row) * buffer.stride], values[row]);
      } else {
        for (int64_t row = 0; row < chunk.rows; ++row)
          move(column[buffer.rows[chunk.first + row] * buffer.stride], values[row]);
      }
    }
  }
}

template <typename T>
void Exchange(const Instruction& step, const FormulaChunk& chunk) {
  if (!step.writes) {
    return Transfer<T>(step, chunk, {step.values, 1},
                       [](T from, float& to) { to = static_cast<float>(from); });
  }
  if (step.node.buffer == kGradientBuffer) {
    return Transfer<float>(step, chunk, CursorOf(step, 0),
                           [](float& to, float from) { to += from; });
  }
  Transfer<T>(step, chunk, CursorOf(step, 0), [](T& to, float from) { to = static_cast<T>(from); });
}

}  // namespace

void RunFormula(const FormulaChunk& chunk) {
  for (const Instruction* step = chunk.steps; step < chunk.steps + chunk.count; ++step) {
    switch (step->node.kind) {
      case FormulaNode::kConstant:
        break;
      case FormulaNode::kRead:
        if (step->type == Instruction::kFloats) Exchange<float>(*step, chunk);
        if (step->type == Instruction::kIntegers) Exchange<int32_t>(*step, chunk);
        if (step->type == Instruction::kBytes) Exchange<uint8_t>(*step, chunk);
        break;
      case FormulaNode::kIndex:
        Fill(*step, chunk.stride, chunk.rows);
        break;
      case FormulaNode::kMap:
        Map(*step, chunk.stride, chunk.rows);
        break;
      case FormulaNode::kFold:
        Fold(*step, chunk.stride, chunk.rows);
        break;
      case FormulaNode::kCountBelow:
        CountBelow(*step, chunk.stride, chunk.rows);
        break;
      case FormulaNode::kRebin:
        Rebin(*step, chunk.stride, chunk.rows);
        break;
    }
  }
}

}  // namespace hogpen::cpu::HOGPEN_ISA
