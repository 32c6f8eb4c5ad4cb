#include "engines/torch/formula.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/full.h>
#include <ATen/ops/where.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "objectives/scalars.h"

namespace hogpen {
namespace {

// What objectives/scalars.h asks of an engine.
at::Tensor Where(const at::Tensor& condition, const at::Tensor& then, const at::Tensor& otherwise) {
  return at::where(condition, then, otherwise);
}
at::Tensor Flag(const at::Tensor& condition) { return condition.to(at::kFloat); }
at::Tensor Detach(const at::Tensor& a) { return a.detach(); }
at::Tensor Exp(const at::Tensor& a) { return a.exp(); }
at::Tensor Log(const at::Tensor& a) { return a.log(); }
at::Tensor Tanh(const at::Tensor& a) { return a.tanh(); }

at::Tensor MapTensors(Scalar scalar, const at::Tensor& a, const at::Tensor& b,
                      const at::Tensor& c) {
  // NOLINTBEGIN(misc-redundant-expression): a NaN differs from itself.
  switch (scalar) {
#define HOGPEN_ROW(name, count, value, ...) \
  case Scalar::name:                        \
    return value;
    HOGPEN_SCALARS(HOGPEN_ROW)
#undef HOGPEN_ROW
  }
  // NOLINTEND(misc-redundant-expression)
  return {};
}

at::Tensor ValuesAt(const at::Tensor& buffer, const Places& places) {
  if (places.times == 1) return buffer.narrow(1, places.first, places.count).to(at::kFloat);
  return buffer.narrow(1, places.first, ((places.times - 1) * places.stride) + places.count)
      .unfold(1, places.count, places.stride)
      .flatten(1)
      .to(at::kFloat);
}

at::Tensor Rebinned(const at::Tensor& weights, const at::Tensor& first, const at::Tensor& step) {
  const at::Tensor indices = at::arange(weights.size(1), weights.options());
  const at::Tensor places = (first + (step * indices)).clamp(0, weights.size(1) - 1);
  const at::Tensor shares = (1 - (places.unsqueeze(2) - indices).abs()).relu();
  return weights.unsqueeze(1).matmul(shares).squeeze(1);
}

}  // namespace

// A value that is the same for all rows has one row.
std::vector<at::Tensor> LossFigures(const Formula& loss, const at::Tensor& outputs,
                                    const std::vector<at::Tensor>& labels,
                                    const Coefficients& coefficients) {
  std::vector<at::Tensor> values;
  const auto compute = [&](const Formula::Step& step) {
    const auto operand = [&](size_t i) {
      return values[step.operands[std::min(i, step.operands.size() - 1)]];
    };
    const auto repeated = [&](size_t i) {
      const at::Tensor own = operand(i);
      return own.size(1) == 1 || own.size(1) == step.width
                 ? own
                 : own.repeat_interleave(step.width / own.size(1), 1);
    };
    const auto groups = [&] { return operand(0).unflatten(1, {step.width, -1}); };
    switch (step.kind) {
      case FormulaNode::kConstant:
        return at::full({1, 1}, step.constant, outputs.options());
      case FormulaNode::kRead:
        if (step.buffer == kCoefficientBuffer)
          return at::full({1, 1}, coefficients.at(step.places.first), outputs.options());
        return ValuesAt(
            step.buffer == kOutputBuffer ? outputs : labels.at(step.buffer - kFirstColumn),
            step.places);
      case FormulaNode::kIndex:
        return at::arange(step.width, outputs.options()).remainder(step.places.count).unsqueeze(0);
      case FormulaNode::kMap:
        return MapTensors(step.scalar, repeated(0), repeated(1), repeated(2))
            .expand({-1, step.width});
      case FormulaNode::kFold:
        return step.scalar == Scalar::kAdd ? groups().sum(2) : groups().amax(2);
      case FormulaNode::kRebin:
        return Rebinned(operand(0), operand(1), operand(2));
      case FormulaNode::kCountBelow:
        break;
    }
    return Flag(groups().slice(2, 0, -1).cumsum(2) <= operand(1).unsqueeze(2)).sum(2);
  };
  for (const Formula::Step& step : std::span(loss.steps()).first(loss.forward_steps()))
    values.push_back(compute(step));
  std::vector<at::Tensor> figures;
  for (const Formula::Result& result : std::span(loss.results()).first(loss.figures()))
    figures.push_back(values[result.step].expand({outputs.size(0), 1}));
  return figures;
}

}  // namespace hogpen
