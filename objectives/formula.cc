#include "objectives/formula.h"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

namespace hogpen {
namespace {

auto FieldsOf(const Formula::Step& step) {
  return std::tie(step.kind, step.scalar, step.width, step.constant, step.buffer, step.places.first,
                  step.places.count, step.places.times, step.places.stride, step.operands);
}

}  // namespace

Formula::Formula(const std::vector<Assignment>& assignments) {
  Known known;
  for (const auto& [column, value, places] : assignments) {
    results_.push_back({BufferOf(column),
                        places.value_or(Places{0, static_cast<int32_t>(column.width)}),
                        StepOf(value, known)});
  }
}

Formula::Formula(const Term& loss, const std::vector<Statistic>& statistics, const Term& priority)
    : terms_{loss, statistics, priority} {
  if (statistics.size() > kMaxLossStatistics) throw std::logic_error("too many statistics");
  Known known;
  const auto add_figure = [&](const Term& figure) {
    if (figure.width() > 1) throw std::logic_error("a loss's figure has several values");
    results_.push_back(
        {kFigureBuffer, {static_cast<int32_t>(results_.size())}, StepOf(figure, known)});
  };
  add_figure(loss);
  for (const auto& [name, value] : statistics) {
    statistics_.push_back(name);
    add_figure(value);
  }
  add_figure(priority);
  forward_steps_ = static_cast<int>(steps_.size());
  for (const auto& [places, gradient] : Differentiate(loss))
    results_.push_back({kGradientBuffer, places, StepOf(gradient, known)});
}

int Formula::Extent(FormulaBuffer buffer) const {
  int extent = 0;
  for (const Step& step : steps_) {
    if (step.kind != Step::kRead || step.buffer != buffer) continue;
    const auto [first, count, times, stride] = step.places;
    extent = std::max(extent, first + ((times - 1) * stride) + count);
  }
  return extent;
}

int Formula::StepOf(const Term& term, Known& known) {
  const Term::Expression& expression = term.expression();
  if (const auto found = known.find(&expression); found != known.end()) return found->second;
  Step step{expression.node};
  if (expression.column) step.buffer = BufferOf(*expression.column);
  for (const Term& operand : expression.operands) step.operands.push_back(StepOf(operand, known));
  const auto index =
      static_cast<int>(std::ranges::find(steps_, FieldsOf(step), FieldsOf) - steps_.begin());
  if (index == std::ssize(steps_)) steps_.push_back(std::move(step));
  return known[&expression] = index;
}

int Formula::BufferOf(const Column& column) {
  const auto index =
      static_cast<int>(std::ranges::find(columns_, column.name, &Column::name) - columns_.begin());
  if (index == std::ssize(columns_)) columns_.push_back(column);
  return kFirstColumn + index;
}

}  // namespace hogpen
