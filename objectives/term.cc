#include "objectives/term.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

namespace hogpen {
namespace {

using Expression = Term::Expression;

bool IsConstant(const Term& term, float value) {
  const FormulaNode& node = term.expression().node;
  return node.kind == FormulaNode::kConstant && node.constant == value;
}

void RequireMultiple(int width, int of) {
  if (of < 1 || width % of != 0) {
    throw std::logic_error(fmt::format("a term of {} values meets one of {}", width, of));
  }
}

Term MapTerms(Scalar scalar, std::vector<Term> operands, int width = 1) {
  Expression mapped{{.kind = FormulaNode::kMap, .scalar = scalar}, std::move(operands)};
  for (const Term& operand : mapped.operands) {
    width = std::max(width, operand.width());
    mapped.learned |= operand.expression().learned;
  }
  for (const Term& operand : mapped.operands) RequireMultiple(width, operand.width());
  mapped.node.width = width;
  mapped.learned &=
      scalar != Scalar::kDetach && scalar != Scalar::kLess && scalar != Scalar::kEqual;
  return Term(std::move(mapped));
}

Term Widened(const Term& a, int width) {
  return a.width() == width ? a : MapTerms(Scalar::kCopy, {a}, width);
}

// Whether one map can take both as they are.
bool WidthsFit(const Term& a, const Term& b) {
  return a.width() % b.width() == 0 || b.width() % a.width() == 0;
}

Term Fold(Scalar scalar, const Term& a, int groups) {
  RequireMultiple(a.width(), groups);
  if (a.width() == groups) return a;
  return Term({.node = {.kind = FormulaNode::kFold, .scalar = scalar, .width = groups},
               .operands = {a},
               .learned = a.expression().learned});
}

// What the gradient `g` of `y` gives to each of its operands.
std::vector<Term> OperandGradients(const Term& y, const Term& g) {
  const Expression& expression = y.expression();
  if (expression.node.kind == FormulaNode::kFold) return {g};
  const std::vector<Term>& operands = expression.operands;
  const Term& a = operands[0];
  const Term& b = operands[std::min<size_t>(1, operands.size() - 1)];
  // NOLINTBEGIN(bugprone-branch-clone): two rows may have the same gradients.
  switch (expression.node.scalar) {
#define HOGPEN_ROW(name, count, value, ...) \
  case Scalar::name:                        \
    return {__VA_ARGS__};
    HOGPEN_SCALARS(HOGPEN_ROW)
#undef HOGPEN_ROW
  }
  // NOLINTEND(bugprone-branch-clone)
  return {};
}

// Each after its operands.
void ListLearned(const Term& term, std::set<const Expression*>& seen, std::vector<Term>& order) {
  if (!term.expression().learned || !seen.insert(&term.expression()).second) return;
  for (const Term& operand : term.expression().operands) ListLearned(operand, seen, order);
  order.push_back(term);
}

}  // namespace

Term::Term(double constant) : Term(Expression{{.constant = static_cast<float>(constant)}}) {}

Term::Term(Expression expression)
    : expression_(std::make_shared<const Expression>(std::move(expression))) {}

Term Term::Read(FormulaBuffer buffer, Places places) {
  return Term({.node = {.kind = FormulaNode::kRead,
                        .width = places.count * places.times,
                        .buffer = buffer,
                        .places = places},
               .learned = buffer == kOutputBuffer});
}

Term Term::Label(Column column, std::optional<Places> places) {
  Expression read =
      Read(kFirstColumn, places.value_or(Places{0, static_cast<int32_t>(column.width)}))
          .expression();
  read.column = std::move(column);
  return Term(std::move(read));
}

Term operator-(const Term& a) {
  const FormulaNode& node = a.expression().node;
  return node.kind == FormulaNode::kConstant ? -node.constant : MapTerms(Scalar::kNegate, {a});
}

Term operator+(const Term& a, const Term& b) {
  if (IsConstant(a, 0)) return b;
  return IsConstant(b, 0) ? a : MapTerms(Scalar::kAdd, {a, b});
}

Term operator*(const Term& a, const Term& b) {
  if (IsConstant(a, 1)) return b;
  return IsConstant(b, 1) ? a : MapTerms(Scalar::kMultiply, {a, b});
}

Term operator-(const Term& a, const Term& b) { return MapTerms(Scalar::kSubtract, {a, b}); }
Term operator/(const Term& a, const Term& b) { return MapTerms(Scalar::kDivide, {a, b}); }
Term Detach(const Term& a) { return a.expression().learned ? MapTerms(Scalar::kDetach, {a}) : a; }
Term Abs(const Term& a) { return MapTerms(Scalar::kAbs, {a}); }
Term Exp(const Term& a) { return MapTerms(Scalar::kExp, {a}); }
Term Log(const Term& a) { return MapTerms(Scalar::kLog, {a}); }
Term Tanh(const Term& a) { return MapTerms(Scalar::kTanh, {a}); }
Term Min(const Term& a, const Term& b) { return MapTerms(Scalar::kMin, {a, b}); }
Term Max(const Term& a, const Term& b) { return MapTerms(Scalar::kMax, {a, b}); }
Term Less(const Term& a, const Term& b) { return MapTerms(Scalar::kLess, {a, b}); }
Term Equal(const Term& a, const Term& b) { return MapTerms(Scalar::kEqual, {a, b}); }

Term Select(const Term& condition, const Term& then, const Term& otherwise) {
  if (IsConstant(condition, 1) && then.width() >= otherwise.width()) return then;
  return MapTerms(Scalar::kSelect, {condition, then, otherwise});
}

Term Sum(const Term& a, int groups) { return Fold(Scalar::kAdd, a, groups); }
Term Largest(const Term& a, int groups) { return Fold(Scalar::kMax, Detach(a), groups); }

Term IndexIn(const Term& a, int groups) {
  RequireMultiple(a.width(), groups);
  return Term(Expression{
      {.kind = FormulaNode::kIndex, .width = a.width(), .places = {.count = a.width() / groups}}});
}

Term CountBelow(const Term& a, const Term& limits) {
  RequireMultiple(a.width(), limits.width());
  return Term({.node = {.kind = FormulaNode::kCountBelow, .width = limits.width()},
               .operands = {a, limits}});
}

Term Rebin(const Term& weights, const Term& first, const Term& step) {
  RequireMultiple(1, first.width() * step.width());
  return Term({.node = {.kind = FormulaNode::kRebin, .width = weights.width()},
               .operands = {Detach(weights), Detach(first), Detach(step)}});
}

// A gradient may be narrower than its term, and then stands for itself repeated.
std::vector<std::pair<Places, Term>> Differentiate(const Term& loss) {
  RequireMultiple(1, loss.width());
  std::set<const Expression*> seen;
  std::vector<Term> order;
  ListLearned(loss, seen, order);
  std::map<const Expression*, Term> gradients = {{&loss.expression(), 1}};
  std::vector<std::pair<Places, Term>> found;
  for (const Term& term : std::views::reverse(order)) {
    const Expression& expression = term.expression();
    const auto own = gradients.find(&expression);
    if (own == gradients.end()) continue;
    if (expression.operands.empty()) {
      found.emplace_back(expression.node.places, own->second);
      continue;
    }
    const bool fits = std::ranges::all_of(
        expression.operands, [&](const Term& operand) { return WidthsFit(operand, own->second); });
    const std::vector<Term> parts =
        OperandGradients(term, fits ? own->second : Widened(own->second, term.width()));
    for (size_t i = 0; i < parts.size(); ++i) {
      const Term& operand = expression.operands[i];
      if (!operand.expression().learned || IsConstant(parts[i], 0)) continue;
      const Term part = operand.width() < term.width()
                            ? Sum(Widened(parts[i], term.width()), operand.width())
                            : parts[i];
      Term& sum = gradients.try_emplace(&operand.expression(), 0).first->second;
      sum = sum + (WidthsFit(sum, part) ? part : Widened(part, operand.width()));
    }
  }
  return found;
}

}  // namespace hogpen
