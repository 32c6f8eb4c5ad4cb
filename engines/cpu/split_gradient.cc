#include "engines/cpu/split_gradient.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engines/cpu/flush_denormals.h"

namespace hogpen::cpu {
namespace {

// Floats that are added up at a time, while they stay in the first-level cache.
constexpr int64_t kSumBlock = 2048;

int64_t WholeLines(int64_t floats) { return (floats + kSlack - 1) / kSlack * kSlack; }

// Of the total or a part, with slack that is no one else's.
int64_t PartStride(const Architecture& model) { return model.flat_size() + kSlack; }

int64_t FactorFloats(SplitSpec spec, int64_t width) {
  return WholeLines(int64_t{spec.parts} * spec.rows * width) + kSlack;
}

// In the order of the flat buffer. Otherwise each actor writes a whole matrix and reads as much, so
// these are the ones whose factors are less to read than that.
std::vector<int> FactoredTensors(const Architecture& model, SplitSpec spec) {
  const Graph& graph = model.training().graph();
  std::vector<int> uses(graph.parameters().size());
  for (const Node& node : graph.nodes()) {
    for (const int tensor : node.tensors) ++uses[tensor];
  }
  std::vector<int> tensors;
  for (const Node& node : graph.nodes()) {
    if (spec.rows == 0 || node.operation != Operation::kLinear || node.shape.size() > 1) continue;
    const TensorSlot& slot = graph.slot(node, 0);
    const int64_t read = spec.rows * ((spec.parts * slot.shape[1]) + slot.shape[0]);
    if (!slot.constant && uses[node.tensors[0]] == 1 && read < 2 * slot.size)
      tensors.push_back(node.tensors[0]);
  }
  std::ranges::sort(tensors);
  return tensors;
}

}  // namespace

int64_t SplitGradient::Floats(const Architecture& model, SplitSpec spec) {
  int64_t floats = (1 + spec.parts) * PartStride(model);
  for (const int tensor : FactoredTensors(model, spec)) {
    for (const int64_t width : model.training().graph().parameters()[tensor].slot.shape)
      floats += FactorFloats(spec, width);
  }
  return floats;
}

SplitGradient::SplitGradient(const Kernels& kernels, const Architecture& model, SplitSpec spec,
                             std::span<float> memory, int index)
    : kernels_(kernels), parts_(spec.parts), total_(memory.first(model.flat_size())) {
  const int64_t size = model.flat_size();
  const auto cut = [&](int part) { return size / kSlack * part / parts_ * kSlack; };
  slice_ = {cut(index), cut(index + 1), index, parts_};
  part_.flat = memory.subspan((1 + index) * PartStride(model), size);

  int64_t used = (1 + parts_) * PartStride(model);
  const auto take = [&](int64_t width) {
    return memory.subspan(std::exchange(used, used + FactorFloats(spec, width)),
                          width * parts_ * spec.rows);
  };
  const auto own = [&](std::span<float> all) {
    return all.subspan(all.size() / parts_ * index, all.size() / parts_);
  };
  int64_t reached = 0;
  const auto add_direct = [&](int64_t end) {
    part_.direct.push_back(part_.flat.subspan(reached, end - reached));
    AddPiece(reached, end, nullptr, {});
  };
  for (const int tensor : FactoredTensors(model, spec)) {
    const TensorSlot& slot = model.training().graph().parameters()[tensor].slot;
    const Factors all{tensor, take(slot.shape[1]), take(slot.shape[0])};
    part_.factors.push_back({tensor, own(all.x), own(all.dy)});
    add_direct(slot.offset);
    AddPiece(slot.offset, slot.offset + slot.size, &slot, all);
    reached = WholeLines(slot.offset + slot.size);
  }
  add_direct(size);

  int64_t largest = 0;
  for (const Piece& piece : pieces_)
    largest = std::max(largest, piece.product.rows * piece.product.columns);
  product_ = Buffer(largest);
  for (Piece& piece : pieces_) piece.product.c = product_.data();
}

void SplitGradient::AddPiece(int64_t first, int64_t end, const TensorSlot* matrix,
                             const Factors& all) {
  first = std::max(first, slice_.first);
  end = std::min(end, slice_.end);
  if (first >= end) return;
  Piece& piece = pieces_.emplace_back(Piece{first, end});
  if (matrix == nullptr) return;
  const int64_t inputs = matrix->shape[1];
  const int64_t depth = std::ssize(all.x) / inputs;
  const int64_t first_row = (first - matrix->offset) / inputs;
  const int64_t rows = ((end - 1 - matrix->offset) / inputs) + 1 - first_row;
  piece.start = (first - matrix->offset) % inputs;
  piece.tables = {Ramp(rows, 1), Ramp(depth, matrix->shape[0]), Ramp(rows, inputs)};
  piece.product = {.rows = rows,
                   .columns = inputs,
                   .depth = depth,
                   .a = &all.dy[first_row],
                   .a_rows = piece.tables[0].data(),
                   .a_depth = piece.tables[1].data(),
                   .b = all.x.data(),
                   .b_stride = inputs,
                   .b_panel_stride = kernels_.panel,
                   .c_rows = piece.tables[2].data()};
}

void SplitGradient::Put(std::span<const float> mean, int rows) const {
  kernels_.scale_floats(mean.data(), std::ssize(mean), static_cast<float>(rows), part_.flat.data());
}

void SplitGradient::Clear() const {
  for (const std::span<float> values : part_.direct) std::ranges::fill(values, 0.0F);
  for (const Factors& factors : part_.factors) std::ranges::fill(factors.dy, 0.0F);
}

double SplitGradient::SumSlice(float factor) const {
  const FlushDenormals flush;
  const int64_t stride = std::ssize(total_) + kSlack;
  double squares = 0;
  for (const Piece& piece : pieces_) {
    const bool factored = piece.product.rows > 0;
    if (factored) kernels_.multiply(piece.product);
    for (int64_t first = piece.first; first < piece.end; first += kSumBlock) {
      const int64_t size = std::min(kSumBlock, piece.end - first);
      float* const total = &total_[first];
      if (!factored) kernels_.sum_rows(total + stride, parts_, size, stride, total);
      const float* const sum =
          factored ? product_.data() + piece.start + (first - piece.first) : total;
      kernels_.scale_floats(sum, size, factor, total);
      squares += kernels_.sum_squares(total, WholeLines(size));
    }
  }
  return squares;
}

}  // namespace hogpen::cpu
