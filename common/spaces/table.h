// Named, typed columns by rows, in one block of private, shared or device memory.
//
// The layout follows from the columns and the row count alone, so a table crosses to another
// process or to a GPU as plain bytes.
#ifndef HOGPEN_COMMON_SPACES_TABLE_H_
#define HOGPEN_COMMON_SPACES_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/spaces/table_view.h"

namespace hogpen {

enum class ColumnType : uint8_t { kUint8, kInt32, kInt64, kFloat32, kFloat64 };

struct Column {
  std::string name;
  ColumnType type = ColumnType::kFloat32;
  int64_t width = 1;  // Values in a row. It may be 0.

  int64_t row_bytes() const;
};

// A handle, as a span is: the values of a const table can be written.
class Table {
 public:
  // A multiple of a cache line. Each column starts on one, counting from the table's start.
  static size_t Bytes(const Columns& columns, int64_t rows);

  // `storage` has Bytes() and outlives the table. Without it the table has its own, of zeros.
  Table(Columns columns, int64_t rows, std::byte* storage = nullptr);
  Table(Table&&) = default;
  Table& operator=(Table&&) = default;

  const Columns& columns() const { return columns_; }
  int64_t rows() const { return rows_; }
  std::span<std::byte> bytes() const { return {data_, offsets_.back()}; }
  size_t offset(int column) const { return offsets_[column]; }

  // T is the column's type, or std::byte.
  template <typename T>
  T* row(int column, int64_t index = 0) const {
    return reinterpret_cast<T*>(data_ + offsets_[column] + (index * row_bytes_[column]));
  }
  template <typename T>
  std::span<T> column(int index) const {
    return {row<T>(index), rows_ * row_bytes_[index] / sizeof(T)};
  }

  // Throws std::logic_error if there is no such column.
  int Find(std::string_view name) const;

  // Fills each column, from row `first` on, with those `rows` of its namesake in `from`. A negative
  // one is passed over.
  void Gather(const Table& from, std::span<const int32_t> rows, int64_t first = 0) const;

  // Of all its columns, or of its namesakes of these, in their order.
  TableView View() const { return View(columns_); }
  TableView View(const Columns& columns) const;

 private:
  Columns columns_;
  int64_t rows_;
  std::vector<size_t> offsets_;  // Of each column, and of the end.
  std::vector<int64_t> row_bytes_;
  std::vector<std::byte> own_memory_;
  std::byte* data_;
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_SPACES_TABLE_H_
