// The language of formulas: a term is a few numbers that are computed for each row, by itself.
//
// Terms are immutable values. Building them computes nothing: a Formula collects them, and an
// engine runs that. Where widths differ, each value of the narrower term serves as many consecutive
// values of the wider one.
#ifndef HOGPEN_OBJECTIVES_TERM_H_
#define HOGPEN_OBJECTIVES_TERM_H_

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/spaces/table.h"
#include "objectives/formula_node.h"

namespace hogpen {

class Term {
 public:
  struct Expression {
    FormulaNode node;
    std::vector<Term> operands;
    std::optional<Column> column;  // That a kRead reads, in place of a FormulaBuffer.
    bool learned = false;          // Whether a gradient reaches the outputs from it.
  };

  Term(double constant);  // NOLINT(google-explicit-constructor): so that terms read as formulas.
  explicit Term(Expression expression);

  static Term Read(FormulaBuffer buffer, Places places);
  static Term Outputs(int first, int count = 1) { return Read(kOutputBuffer, {first, count}); }
  static Term Coefficient(int index) { return Read(kCoefficientBuffer, {index}); }
  // Of the table that the formula runs over. Without `places`, all of a row.
  static Term Label(Column column, std::optional<Places> places = std::nullopt);

  const Expression& expression() const { return *expression_; }
  int width() const { return expression_->node.width; }

 private:
  std::shared_ptr<const Expression> expression_;
};

// objectives/scalars.h defines these. A comparison gives 1 or 0. Min and Max keep a NaN, and give
// the gradient of a tie to `b`.
Term operator-(const Term& a);
Term operator+(const Term& a, const Term& b);
Term operator-(const Term& a, const Term& b);
Term operator*(const Term& a, const Term& b);
Term operator/(const Term& a, const Term& b);
Term Detach(const Term& a);
Term Abs(const Term& a);
Term Exp(const Term& a);
Term Log(const Term& a);
Term Tanh(const Term& a);
Term Min(const Term& a, const Term& b);
Term Max(const Term& a, const Term& b);
Term Less(const Term& a, const Term& b);
Term Equal(const Term& a, const Term& b);
Term Select(const Term& condition, const Term& then, const Term& otherwise);

inline Term Square(const Term& a) { return a * a; }
inline Term Clamp(const Term& a, const Term& low, const Term& high) {
  return Min(high, Max(low, a));
}

// These cut `a` into so many groups. The last three have no gradient.
Term Sum(const Term& a, int groups = 1);
Term Largest(const Term& a, int groups = 1);
// For each of `a`'s values, its index in its group.
Term IndexIn(const Term& a, int groups = 1);
// There is a group for each of `limits`.
Term CountBelow(const Term& a, const Term& limits);

// Moves weight j to the place `first + step * j`, but not past either end, and shares it between
// the two whole places around that. There are two weights at least, and `step` is not negative. It
// has no gradient.
Term Rebin(const Term& weights, const Term& first, const Term& step);

// The gradient of `loss`, which has one value, for each term of outputs that it depends on.
std::vector<std::pair<Places, Term>> Differentiate(const Term& loss);

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_TERM_H_
