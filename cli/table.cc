#include "cli/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/credentials.h"

namespace hogpen {
namespace {

// Adds a column to `lines`, the first of which is the header, unless it has only a heading.
void AddColumn(const std::vector<std::string>& column, bool left, std::vector<std::string>& lines) {
  if (std::all_of(column.begin() + 1, column.end(), [](auto& cell) { return cell.empty(); }))
    return;
  const size_t width = std::ranges::max(column, {}, &std::string::size).size();
  for (size_t i = 0; i < lines.size(); ++i) {
    lines[i] += left ? fmt::format("{:<{}}  ", column[i], width)
                     : fmt::format("{:>{}}  ", column[i], width);
  }
}

}  // namespace

std::string Table(const std::vector<Cells>& rows, size_t text_columns) {
  if (rows.empty()) return "";
  std::vector<std::string> lines(rows.size() + 1);
  for (size_t at = 0; at < rows.front().size(); ++at) {
    std::vector<std::string> column = {rows.front()[at].first};
    for (const Cells& row : rows) column.push_back(WithoutCredentials(row[at].second));
    AddColumn(column, at < text_columns || at + 1 == rows.front().size(), lines);
  }
  std::string table;
  for (const std::string& line : lines)
    table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return table;
}

}  // namespace hogpen
