// Help for someone who has mistyped a name.
#ifndef HOGPEN_COMMON_SUGGESTION_H_
#define HOGPEN_COMMON_SUGGESTION_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace hogpen {

// The candidate that `word` is most likely a slip for, if any is close.
std::optional<std::string> Closest(std::string_view word, std::span<const std::string> candidates);

// `did you mean "x"?`, or else `expected one of: x, y`.
std::string Suggest(std::string_view word, std::span<const std::string> candidates);

// `text` in double quotes, shortened, with control characters escaped: safe to print.
std::string Quoted(std::string_view text);

}  // namespace hogpen

#endif  // HOGPEN_COMMON_SUGGESTION_H_
