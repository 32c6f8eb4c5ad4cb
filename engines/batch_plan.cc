#include "engines/batch_plan.h"

#include <algorithm>

namespace hogpen {

std::vector<int32_t> BatchPlan::Counted(std::vector<int32_t> places) const {
  constexpr int64_t kFloat = sizeof(float);
  const GoalPlaces goals = replay ? replay->goals : GoalPlaces();
  for (int32_t& place : places) {
    if (const int64_t within = (place * kFloat) - goals.desired;
        within >= 0 && within < goals.bytes)
      place = static_cast<int32_t>((goals.achieved + within) / kFloat);
  }
  return places;
}

RolloutView ViewOfRollout(const BatchPlan& plan, const InputSpec& input, const Table& table,
                          std::byte* rows) {
  return {.envs = static_cast<int>(table.rows() / (plan.steps + 1)),
          .steps = plan.steps,
          .advance = plan.replay ? 0 : 1,
          .sits_out = plan.sits_out,
          .rows = rows,
          .row_bytes = input.row_bytes(),
          .flag_offset = input.flag_offset(),
          .state = static_cast<int>(input.state),
          .table = table.View()};
}

Columns RolloutColumnsOf(const Program& program) {
  Columns columns = program.policy.ActionColumns();
  columns.insert(columns.end(), {{"reward"},
                                 {"ending", ColumnType::kUint8},
                                 {"value"},
                                 {"next_value"},
                                 {"weight"},
                                 {"target"},
                                 {"advantage"}});
  for (const Column& column : program.act.columns()) {
    if (std::ranges::count(columns, column.name, &Column::name) == 0) columns.push_back(column);
  }
  return columns;
}

Columns ReplayColumnsOf(const Program& program) {
  return {{"reward"},
          {"discount"},
          {"weight"},
          program.policy.ChoiceColumn(),
          program.policy.MaskColumn(),
          program.policy.MaskColumn("next_mask"),
          {"noise", ColumnType::kFloat32, program.noise}};
}

}  // namespace hogpen
