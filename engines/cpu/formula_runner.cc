#include "engines/cpu/formula_runner.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "engines/cpu/cpu_engine.h"

namespace hogpen::cpu {
namespace {

// More rows at once spread the cost of choosing each step, until its values leave the first cache.
int64_t ChunkRows(const Formula& formula) {
  const bool wide =
      std::ranges::any_of(formula.steps(), [](auto& step) { return step.width > 16; });
  return wide ? kSlack : 4 * kSlack;
}

Instruction::Type TypeOf(const Formula& formula, int buffer) {
  const ColumnType type =
      buffer < kFirstColumn ? ColumnType::kFloat32 : formula.columns()[buffer - kFirstColumn].type;
  if (type == ColumnType::kUint8) return Instruction::kBytes;
  return type == ColumnType::kInt32 ? Instruction::kIntegers : Instruction::kFloats;
}

}  // namespace

FormulaRunner::FormulaRunner(const Formula& formula, int max_rows)
    : FormulaRunner(formula, max_rows, BestKernels()) {}

FormulaRunner::FormulaRunner(const Formula& formula, int max_rows, const Kernels& kernels)
    : kernels_(kernels),
      columns_(formula.columns()),
      uniforms_(formula.Extent(kUniformBuffer)),
      normals_(formula.Extent(kNormalBuffer)),
      stride_(ChunkRows(formula)),
      noise_(max_rows * (uniforms_ + normals_)),
      buffers_(kFirstColumn + columns_.size()) {
  Bind(kUniformBuffer, noise_.data(), uniforms_ + normals_);
  Bind(kNormalBuffer, noise_.data() + uniforms_, uniforms_ + normals_);
  const std::vector<Formula::Step>& steps = formula.steps();
  std::vector<int> readers(steps.size());
  for (const Formula::Step& step : steps) {
    for (const int operand : step.operands) ++readers[operand];
  }
  for (const Formula::Result& result : formula.results()) ++readers[result.step];

  // A step's memory serves another once it has been read, which keeps it in the cache.
  std::map<int, std::vector<float*>> free;
  std::vector<float*> values;
  const auto add = [&](Instruction own, const std::vector<int>& operands) {
    own.type = TypeOf(formula, own.node.buffer);
    for (size_t i = 0; !operands.empty() && i < std::size(own.operands); ++i) {
      const int operand = operands[std::min(i, operands.size() - 1)];
      own.operands[i] = values[operand];
      own.widths[i] = steps[operand].width;
    }
    instructions_.push_back(own);
  };
  for (const Formula::Step& step : steps) {
    std::vector<float*>& spare = free[step.width];
    const bool constant = step.kind == FormulaNode::kConstant;
    if (spare.empty() || constant)
      spare.push_back(memory_.emplace_back(step.width * stride_).data());
    values.push_back(spare.back());
    spare.pop_back();
    if (constant) {
      std::fill_n(values.back(), stride_, step.constant);
      continue;
    }
    add({.node = step, .values = values.back()}, step.operands);
    for (const int operand : step.operands) {
      if (--readers[operand] == 0 && steps[operand].kind != FormulaNode::kConstant)
        free[steps[operand].width].push_back(values[operand]);
    }
  }
  for (const auto& [buffer, places, step] : formula.results()) {
    add({.node = {.kind = FormulaNode::kRead,
                  .width = places.count * places.times,
                  .buffer = buffer,
                  .places = places},
         .writes = true},
        {step});
  }
}

void FormulaRunner::Bind(std::string_view column, const void* values, const int32_t* rows) {
  const auto found = std::ranges::find(columns_, column, &Column::name);
  if (found == columns_.end()) return;
  buffers_[kFirstColumn + (found - columns_.begin())] = {const_cast<void*>(values), found->width,
                                                         rows};
}

void FormulaRunner::Bind(const Table& table, const int32_t* rows) {
  for (int i = 0; const Column& column : table.columns())
    Bind(column.name, table.row<std::byte>(i++), rows);
}

void FormulaRunner::DrawNoise(int64_t row, Chance& chance) {
  float* const own = noise_.data() + (row * (uniforms_ + normals_));
  for (int64_t i = 0; i < uniforms_; ++i) own[i] = chance.Uniform();
  for (int64_t i = 0; i < normals_; ++i) own[uniforms_ + i] = chance.Normal();
}

void FormulaRunner::Run(int64_t rows, const Coefficients& coefficients) {
  Bind(kCoefficientBuffer, coefficients.data(), 0);
  for (int64_t first = 0; first < rows; first += stride_) {
    kernels_.run_formula({instructions_.data(), std::ssize(instructions_), buffers_.data(), stride_,
                          first, std::min(stride_, rows - first)});
  }
}

}  // namespace hogpen::cpu
