#include "keys/units.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <regex>
#include <span>
#include <string_view>
#include <vector>

namespace hogpen {
namespace {

constexpr const char* kAmount = R"(([0-9][0-9_]*(?:\.[0-9]+)?|\.[0-9]+) ?)";
constexpr size_t kLongest = 100;  // std::regex recurses for each character.

struct Unit {
  const char* names;  // A regular expression.
  long double size;
};

constexpr std::array<Unit, 3> kCountUnits = {{{"[kK]", 1e3L}, {"M", 1e6L}, {"[BG]", 1e9L}}};
constexpr std::array<Unit, 5> kTimeUnits = {{{"[dD]|days?", 86'400},
                                             {"[hH]|hrs?|hours?", 3600},
                                             {"m|mins?|minutes?", 60},
                                             {"[sS]|secs?|seconds?", 1},
                                             {"ms", 1e-3L}}};

// An amount of each unit, in their order, with any left out.
std::string SumPattern(std::span<const Unit> units) {
  std::string pattern = "(?=.)";
  for (const Unit& unit : units) pattern += fmt::format("(?:{}(?:{}) ?)?", kAmount, unit.names);
  return pattern;
}

// The value's text if it is a number followed by more than an exponent, else "".
std::string WithUnit(const YamlValue& value) {
  std::string text = value.IsScalar() ? value.Text() : "";
  const bool numeric = text.find_first_of("0123456789.") == 0;
  const bool plain = text.find_first_not_of("0123456789._eE+-") == std::string::npos;
  const bool comma = text.find(',') != std::string::npos;  // YamlValue explains that.
  return numeric && !plain && !comma && text.size() <= kLongest ? text : "";
}

std::optional<long double> Sum(const std::string& text, std::span<const Unit> units) {
  std::smatch parts;
  if (!std::regex_match(text, parts, std::regex(SumPattern(units)))) return std::nullopt;
  long double sum = 0;
  for (size_t i = 0; i < units.size(); ++i) {
    if (!parts[i + 1].matched) continue;
    // The digits are scaled before they are divided, so that 1.1M is a whole number.
    std::string digits = parts.str(i + 1);
    std::erase(digits, '_');
    const size_t decimals = digits.size() - std::min(digits.find('.'), digits.size() - 1) - 1;
    std::erase(digits, '.');
    long double amount = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), amount);
    sum += amount * units[i].size / std::pow(10.0L, decimals);
  }
  return sum;
}

bool IsCount(const std::string& text) { return std::regex_match(text, std::regex(CountPattern())); }

std::string WholeNumber(int64_t low, int64_t high) {
  return fmt::format("a whole number from {} to {}", low, high);
}

}  // namespace

int64_t ReadCount(const YamlValue& value, int64_t low, int64_t high) {
  const std::string text = WithUnit(value);
  if (text.empty()) return value.Integer(low, high);
  const std::string what = WholeNumber(low, high);
  if (!IsCount(text)) {
    if (!Sum(text, kTimeUnits)) value.Expected(what, "a count may end in k, M or B, as in 500k");
    value.Expected(what, text.ends_with('m')
                             ? "\"m\" could be minutes or millions; write M for millions"
                             : "that is a time, and this key takes a count");
  }
  const long double count = Sum(text, kCountUnits).value();
  if (count != std::floor(count) || count < low || count > high) value.Expected(what);
  return static_cast<int64_t>(count);
}

double ReadSeconds(const YamlValue& value, double low, double high) {
  const std::string text = WithUnit(value);
  if (text.empty()) return value.Number(low, high);
  const std::string what = fmt::format("a time from {:g} to {:g} seconds", low, high);
  const std::optional<long double> sum = Sum(text, kTimeUnits);
  if (!sum) {
    if (text.ends_with('M')) {
      value.Expected(what, "\"M\" could be minutes, months or millions; write m for minutes");
    }
    value.Expected(what, text.find(':') != std::string::npos
                             ? "a colon could follow hours or minutes; write 1h30m or 1m30s"
                             : "the units are d, h, m, s and ms, as in 90s or 1h30m");
  }
  const auto seconds = static_cast<double>(*sum);
  if (seconds < low || seconds > high) value.Expected(what);
  return seconds;
}

int64_t ReadSize(const YamlValue& value, int64_t low, int64_t high) {
  if (const std::string text = WithUnit(value); !text.empty() && IsCount(text)) {
    value.Expected(WholeNumber(low, high), "k could be 1000 or 1024 here, so write every digit");
  }
  return value.Integer(low, high);
}

std::string CountPattern() {
  std::vector<std::string_view> names;
  names.reserve(kCountUnits.size());
  for (const Unit& unit : kCountUnits) names.emplace_back(unit.names);
  return fmt::format("{}(?:{})", kAmount, fmt::join(names, "|"));
}

std::string SecondsPattern() { return SumPattern(kTimeUnits); }

}  // namespace hogpen
