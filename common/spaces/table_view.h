// What a kernel knows of a table.
#ifndef HOGPEN_COMMON_SPACES_TABLE_VIEW_H_
#define HOGPEN_COMMON_SPACES_TABLE_VIEW_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/any_device.h"

namespace hogpen {

struct Column;  // common/spaces/table.h
using Columns = std::vector<Column>;

struct TableView {
  static constexpr int kMaxColumns = 12;

  template <typename T = std::byte>
  HOGPEN_ANY_DEVICE T* row(int column, int64_t index = 0) const {
    return reinterpret_cast<T*>(starts[column] + (index * row_bytes[column]));
  }

  std::array<std::byte*, kMaxColumns> starts{};
  std::array<int64_t, kMaxColumns> row_bytes{};
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_SPACES_TABLE_VIEW_H_
