#include "envs/vector_environment.h"

#include <algorithm>
#include <memory>

namespace hogpen {
namespace {

Columns ObservationColumns(const EnvironmentKind& kind, const VectorSpec& spec) {
  Columns columns = kind.observations.columns();
  for (Column& column : columns) column.width = spec.gpu_rows != nullptr ? 0 : column.width;
  columns.push_back({"mask", ColumnType::kUint8, spec.masks ? kind.actions.MaskWidth() : 0});
  return columns;
}

Columns NumberColumns(const VectorSpec& spec) {
  return {{"numbers", ColumnType::kFloat64, spec.numbers}};
}

std::byte* After(const Table& table) { return std::to_address(table.bytes().end()); }

}  // namespace

size_t StepTables::Bytes(const EnvironmentKind& kind, const VectorSpec& spec) {
  const int64_t slots = int64_t{spec.count} * kind.agents();
  return Table::Bytes(kind.actions.columns(), slots) +
         (2 * Table::Bytes(ObservationColumns(kind, spec), slots)) +
         Table::Bytes(NumberColumns(spec), slots) + (slots * sizeof(Transition));
}

StepTables::StepTables(const EnvironmentKind& kind, const VectorSpec& spec, std::byte* storage)
    : own_memory(storage == nullptr ? Bytes(kind, spec) : 0),
      bytes(storage == nullptr ? own_memory.data() : storage, Bytes(kind, spec)),
      actions(kind.actions.columns(), int64_t{spec.count} * kind.agents(), bytes.data()),
      observations(ObservationColumns(kind, spec), actions.rows(), After(actions)),
      last_observations(observations.columns(), actions.rows(), After(observations)),
      numbers(NumberColumns(spec), actions.rows(), After(last_observations)),
      transitions(reinterpret_cast<Transition*>(After(numbers)), actions.rows()) {}

int EnvironmentKind::most_numbers() const {
  return number_names ? static_cast<int>(number_names->size()) : InfoNumber::kMost;
}

void EnvironmentKind::LearnNames(const VectorEnvironment& vector,
                                 std::vector<std::string>& names) const {
  if (number_names && names.empty()) names = *number_names;
  const size_t known = number_names ? 0 : std::min<size_t>(vector.info().size(), most_numbers());
  while (names.size() < known) names.emplace_back(vector.info()[names.size()].name.data());
}

void StepTables::Identify(std::optional<int> column, int agents) const {
  for (int64_t slot = 0; column && slot < observations.rows(); ++slot)
    *observations.row<int64_t>(*column, slot) = slot % agents;
}

void StepTables::KeepLast(int slot) const {
  const Table& last = last_observations;
  const int columns = static_cast<int>(last.columns().size());
  for (int column = 0; column < columns; ++column) {
    std::copy(observations.row<std::byte>(column, slot),
              observations.row<std::byte>(column, slot + 1), last.row<std::byte>(column, slot));
  }
  // Some games allow no move once their time is up, and that state has a value all the same.
  const std::span mask(last.row<uint8_t>(columns - 1, slot), last.columns().back().width);
  if (std::ranges::count(mask, 0) == std::ssize(mask)) std::ranges::fill(mask, 1);
}

}  // namespace hogpen
