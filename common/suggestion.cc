#include "common/suggestion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "common/credentials.h"

namespace hogpen {
namespace {

constexpr size_t kLongestShown = 120;

// Insertions, deletions, replacements and swaps of neighbours.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> two_above = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> Closest(std::string_view word, std::span<const std::string> candidates) {
  word = word.substr(0, kLongestShown);
  std::optional<std::string> best;
  size_t best_distance = std::max<size_t>(1, word.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    size_t distance = EditDistance(word, candidate);
    // An abbreviation is as likely as one wrong letter.
    if (word.size() >= 3 && candidate.starts_with(word)) distance = std::min<size_t>(distance, 1);
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string Suggest(std::string_view word, std::span<const std::string> candidates) {
  if (const auto closest = Closest(word, candidates)) {
    return fmt::format("did you mean \"{}\"?", *closest);
  }
  return fmt::format("expected one of: {}", fmt::join(candidates, ", "));
}

std::string Quoted(std::string_view text) {
  // First, as a URL that is cut short no longer shows where its password is.
  const std::string shown = WithoutCredentials(text);
  return fmt::format("{:?}{}", shown.substr(0, kLongestShown),
                     shown.size() > kLongestShown ? "..." : "");
}

}  // namespace hogpen
