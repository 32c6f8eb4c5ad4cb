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

Columns TemporalDifferenceLoss::Labels() const {
  return {{"reward"},
          {"discount"},
          {"weight"},
          {"choice", ColumnType::kInt32},
          {"next_mask", ColumnType::kUint8, masked ? actions : 0}};
}

Columns SoftActorCriticLoss::Labels() const {
  return {{"reward"}, {"discount"}, {"weight"}, {"noise"}, {"next_noise"}};
}

}  // namespace hogpen
