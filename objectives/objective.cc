#include "objectives/objective.h"

namespace hogpen {

Columns ActionColumns(const Distribution& policy) {
  return {{"choices", ColumnType::kInt32, policy.choices},
          {"sample", ColumnType::kFloat32, policy.continuous},
          {"mask", ColumnType::kUint8, policy.masked ? policy.logits : 0}};
}

Columns ActionValueLoss::Labels() const { return {{"choices", ColumnType::kInt32}, {"target"}}; }

Columns PolicyGradientLoss::Labels() const {
  Columns columns = ActionColumns(policy);
  columns.insert(columns.end(), {{"target"}, {"advantage"}});
  return columns;
}

Columns ClippedSurrogateLoss::Labels() const {
  Columns columns = ActionColumns(policy);
  columns.insert(columns.end(), {{"target"}, {"advantage"}, {"log_probability"}, {"value"}});
  return columns;
}

}  // namespace hogpen
