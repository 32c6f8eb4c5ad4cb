#include "common/spaces/table.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "common/process/shared_memory.h"

namespace hogpen {
namespace {

size_t ColumnBytes(const Column& column, int64_t rows) {
  return ((rows * column.row_bytes()) + kCacheLine - 1) / kCacheLine * kCacheLine;
}

}  // namespace

int64_t Column::row_bytes() const {
  constexpr std::array kValueBytes = {1, 4, 8, 4, 8};
  return width * kValueBytes.at(static_cast<size_t>(type));
}

size_t Table::Bytes(const Columns& columns, int64_t rows) {
  size_t bytes = 0;
  for (const Column& column : columns) bytes += ColumnBytes(column, rows);
  return bytes;
}

Table::Table(Columns columns, int64_t rows, std::byte* storage)
    : columns_(std::move(columns)),
      rows_(rows),
      offsets_{0},
      own_memory_(storage == nullptr ? Bytes(columns_, rows) : 0),
      data_(storage == nullptr ? own_memory_.data() : storage) {
  for (const Column& column : columns_) {
    offsets_.push_back(offsets_.back() + ColumnBytes(column, rows));
    row_bytes_.push_back(column.row_bytes());
  }
}

int Table::Find(std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &Column::name);
  if (found == columns_.end()) throw std::logic_error("a table has no column " + std::string(name));
  return static_cast<int>(found - columns_.begin());
}

void Table::Gather(const Table& from, std::span<const int32_t> rows, int64_t first) const {
  for (int index = 0; index < std::ssize(columns_); ++index) {
    const int64_t size = row_bytes_[index];
    if (size == 0) continue;
    const auto* const source = from.row<std::byte>(from.Find(columns_[index].name));
    auto* to = row<std::byte>(index, first);
    const auto copy = [&](auto bytes) {
      for (const int32_t each : rows) {
        if (each >= 0) std::memcpy(to, source + (each * size), bytes);
        to += bytes;
      }
    };
    // Most columns hold one number, which a copy of a known size moves without a call.
    size == sizeof(float) ? copy(std::integral_constant<size_t, sizeof(float)>()) : copy(size);
  }
}

TableView Table::View(const Columns& columns) const {
  TableView view;
  for (size_t i = 0; i < columns.size(); ++i) {
    view.starts.at(i) = row<std::byte>(Find(columns[i].name));
    view.row_bytes.at(i) = columns[i].row_bytes();
  }
  return view;
}

}  // namespace hogpen
