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

// A table's first columns.
struct TableView {
  static constexpr int kMaxColumns = 8;

  template <typename T>
  HOGPEN_ANY_DEVICE const T* row(int column, int64_t index) const {
    return reinterpret_cast<const T*>(starts[column]) + (index * widths[column]);
  }

  std::array<const std::byte*, kMaxColumns> starts{};
  std::array<int64_t, kMaxColumns> widths{};
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_SPACES_TABLE_VIEW_H_
