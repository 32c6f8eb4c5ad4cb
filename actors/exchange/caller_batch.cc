#include "actors/exchange/caller_batch.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <string>

#include "common/process/shared_memory.h"

namespace hogpen {

CallerBatch::CallerBatch(int file, const Program& program, const BatchPlan& batch, int64_t slots) {
  constexpr auto kFloat = ColumnType::kFloat32;
  constexpr auto kFlag = ColumnType::kUint8;
  const InputSpec& input = program.model.input();
  const Distribution& policy = program.policy;
  const int64_t chances =
      std::ranges::count(program.act.columns(), "log_probability", &Column::name);
  const Columns columns = {{"observation", kFloat, ElementCount(input.shape)},
                           {"next_observation", kFloat, ElementCount(input.shape)},
                           {"state", kFloat, input.state},
                           {"choices", ColumnType::kInt64, policy.choices},
                           policy.SampleColumn(),
                           policy.MaskColumn(),
                           {"reward"},
                           {"terminated", kFlag},
                           {"truncated", kFlag},
                           {"episode_start", kFlag},
                           {"valid", kFlag},
                           {"episode_return"},
                           {"info", kFloat, std::ssize(batch.info)},
                           {"value"},
                           {"target"},
                           {"advantage"},
                           {"log_probability", kFloat, chances}};
  const int64_t rows = slots * batch.steps;
  const size_t table_at = kCacheLine + (sizeof(float) * program.model.flat_size());
  const size_t end = table_at + Table::Bytes(columns, rows);

  nlohmann::json layout = {{"format", 1}, {"steps", batch.steps}, {"slots", slots}};
  for (const auto& [name, slot] : program.model.Tensors())
    layout["weights"][name] = kCacheLine + (sizeof(float) * slot.offset);
  constexpr std::array kTypes = {"bool", "int32", "int64", "float32", "float64"};
  for (size_t offset = table_at; const Column& column : columns) {
    layout["columns"][column.name] = {{"offset", offset},
                                      {"type", kTypes.at(static_cast<size_t>(column.type))},
                                      {"width", column.width}};
    offset += Table::Bytes({column}, rows);
  }
  const std::string text = layout.dump();

  std::byte* const start = memory_.emplace(Descriptor(file), end + text.size()).bytes().data();
  header_ = reinterpret_cast<Header*>(start);
  weights_ = {reinterpret_cast<float*>(start + kCacheLine),
              static_cast<size_t>(program.model.flat_size())};
  table_.emplace(columns, rows, start + table_at);
  std::ranges::copy(std::as_bytes(std::span(text)), start + end);
  header_->described.store(text.size());
}

void CallerBatch::Give() const {
  header_->given.store(header_->asked.load());
  header_->answers.Ring();
}

}  // namespace hogpen
