// What is computed for each row, from the model's outputs and the columns of a table: acting, a
// state's value, or a loss with its gradient. It is a graph of nodes that any engine can run.
#ifndef HOGPEN_OBJECTIVES_FORMULA_H_
#define HOGPEN_OBJECTIVES_FORMULA_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/spaces/table.h"
#include "objectives/formula_node.h"
#include "objectives/term.h"
#include "objectives/training_result.h"

namespace hogpen {

// Writes a term to a column. Without `places`, to all of a row.
struct Assignment {
  Column column;
  Term value;
  std::optional<Places> places;
};

struct Statistic {
  std::string name;
  Term value;
};

class Formula {
 public:
  struct Step : FormulaNode {
    std::vector<int> operands;  // Earlier steps.
  };
  // They are written after all steps. The step's values are repeated if they are too few.
  struct Result {
    int buffer = 0;
    Places places;
    int step = 0;
  };

  Formula() = default;  // It computes nothing.
  explicit Formula(const std::vector<Assignment>& assignments);
  // Each of these terms has one value. There are kMaxLossStatistics statistics at most. A replay
  // draws a step again by its `priority`.
  Formula(const Term& loss, const std::vector<Statistic>& statistics, const Term& priority = 0);

  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Result>& results() const { return results_; }
  // Those that it reads or writes. Column i is buffer kFirstColumn + i.
  const Columns& columns() const { return columns_; }
  // Of the values in a row of a buffer, how many it needs.
  int Extent(FormulaBuffer buffer) const;

  // Of a loss. Its first results are the figures, which need only so many steps. The rest of both
  // are for its gradient.
  const std::vector<std::string>& statistics() const { return statistics_; }
  int figures() const { return static_cast<int>(statistics_.size()) + 2; }
  int forward_steps() const { return forward_steps_; }
  // What it was made from.
  struct Figures {
    Term loss = 0;
    std::vector<Statistic> statistics;
    Term priority = 0;
  };
  const Figures& terms() const { return terms_; }

 private:
  using Known = std::map<const Term::Expression*, int>;

  // These add what is not there yet.
  int StepOf(const Term& term, Known& known);
  int BufferOf(const Column& column);

  std::vector<Step> steps_;
  std::vector<Result> results_;
  Columns columns_;
  std::vector<std::string> statistics_;
  int forward_steps_ = 0;
  Figures terms_;
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_FORMULA_H_
