// Aligned columns for a terminal.
#ifndef HOGPEN_CLI_TABLE_H_
#define HOGPEN_CLI_TABLE_H_

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace hogpen {

// One row's cells, each with its column's heading.
using Cells = std::vector<std::pair<std::string, std::string>>;

// The first `text_columns` and the last are aligned left, and the others right. A column with
// nothing in it is left out.
std::string Table(const std::vector<Cells>& rows, size_t text_columns);

}  // namespace hogpen

#endif  // HOGPEN_CLI_TABLE_H_
