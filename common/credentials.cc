#include "common/credentials.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <optional>

namespace hogpen {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kHidden = "***";
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kEndsWord = " \t\r\n,;&)]}\"'\\";
constexpr size_t kShortestKnown = 6;
// A whole number that is shorter is a setting, as in pad_token: 0.
constexpr size_t kShortestNumber = 4;
// Any "key" may be a door's or a table's, so its value must look like a credential too.
constexpr size_t kShortestKey = 16;

// "pickle" holds a Python value in gym.kwargs, which may be anything.
constexpr auto kLastWords =
    std::to_array<std::string_view>({"auth", "cookie", "cookies", "creds", "jwt", "login", "pass",
                                     "pat", "pickle", "pw", "pwd", "secrets", "sig", "signature"});
constexpr auto kEndings = std::to_array<std::string_view>(
    {"accesskey",  "accountkey",    "apikey",     "apikeys",     "appkey",
     "authkey",    "authorization", "credential", "credentials", "encryptionkey",
     "licensekey", "passphrase",    "passwd",     "password",    "privatekey",
     "secret",     "secretkey",     "signingkey", "sshkey",      "token"});
constexpr auto kAnywhere = std::to_array<std::string_view>(
    {"accesskey", "apikey", "password", "privatekey", "secret", "webhook"});

struct Span {
  size_t begin = 0;
  size_t end = 0;
  bool needs_quotes = false;  // For JSON to stay JSON.
};

bool InName(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
}

bool IsQuote(char letter) { return letter == '"' || letter == '\''; }

size_t Skip(std::string_view text, size_t at, std::string_view letters) {
  return std::min(text.size(), text.find_first_not_of(letters, at));
}

size_t Until(std::string_view text, size_t at, std::string_view letters) {
  return std::min(text.size(), text.find_first_of(letters, at));
}

// In lower case, without separators or a number at its end.
struct Name {
  explicit Name(std::string_view written) {
    written = written.substr(0, written.find_last_not_of("0123456789_-") + 1);
    unsigned char before = 0;
    for (const unsigned char letter : written) {
      if (std::isalnum(before) == 0 || (std::islower(before) != 0 && std::isupper(letter) != 0)) {
        last_word.clear();
      }
      before = letter;
      if (std::isalnum(letter) == 0) continue;
      last_word += static_cast<char>(std::tolower(letter));
      whole += last_word.back();
    }
  }

  bool EndsAsCredential() const {
    return std::ranges::count(kLastWords, last_word) > 0 ||
           std::ranges::any_of(kEndings, [&](auto ending) { return whole.ends_with(ending); });
  }
  bool MentionsCredential() const {
    return std::ranges::any_of(kAnywhere, [&](auto part) { return whole.find(part) != kNone; });
  }

  std::string whole;
  std::string last_word;
};

// The content of the quotes that open at `at`, if any do. Text that was quoted again has
// backslashes before them. Without a closing quote, it is the rest of the line.
std::optional<Span> QuotedAt(std::string_view text, size_t at) {
  const size_t quote = Skip(text, at, "\\");
  if (quote == text.size() || !IsQuote(text[quote])) return std::nullopt;
  const size_t escapes = quote - at;
  size_t end = quote + 1;
  for (size_t run = 0; end < text.size() && text[end] != '\n'; ++end) {
    if (text[end] == text[quote] && run % ((2 * escapes) + 2) == escapes) {
      return Span{quote + 1, end - escapes};
    }
    run = text[end] == '\\' ? run + 1 : 0;
  }
  return Span{quote + 1, end};
}

// Where the bracket that opens at `at` has closed.
size_t EndOfBrackets(std::string_view text, size_t at) {
  for (int depth = 0; at < text.size() && text[at] != '\n'; ++at) {
    if (const std::optional<Span> quoted = QuotedAt(text, at)) {
      at = Skip(text, quoted->end, "\\");
    } else if (std::string_view("([{").find(text[at]) != kNone) {
      ++depth;
    } else if (std::string_view(")]}").find(text[at]) != kNone && --depth == 0) {
      return at + 1;
    }
  }
  return std::min(at, text.size());
}

bool IsPlainSetting(std::string_view word) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"true", "false", "null", "none", "True", "False", "None"});
  if (word.find_first_not_of(kDigits) == kNone) return word.size() < kShortestNumber;
  return word.find_first_not_of("0123456789.e+-") == kNone || std::ranges::count(kWords, word) > 0;
}

std::optional<Span> ValueAt(std::string_view text, size_t at, bool in_json) {
  if (const std::optional<Span> quoted = QuotedAt(text, at)) return quoted;
  if (at < text.size() && std::string_view("([{").find(text[at]) != kNone) {
    return Span{at, EndOfBrackets(text, at), in_json};
  }
  size_t end = Until(text, at, kEndsWord);
  const std::string_view word = text.substr(at, end - at);
  if (IsPlainSetting(word)) return std::nullopt;
  if (word == "Bearer" || word == "Basic") end = Until(text, end + 1, kEndsWord);
  return Span{at, end, in_json};
}

// The password in what follows "://".
std::optional<Span> PasswordAt(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at, Until(text, at, " \t\r\n\"") - at);
  const size_t colon = rest.find(':');
  const size_t first = rest.find('@', colon == kNone ? 0 : colon);
  if (first == kNone || rest.find('/') < std::min(colon, first)) return std::nullopt;
  const size_t last = rest.rfind('@', Until(rest, first, "/?,;"));
  if (colon == kNone) {
    // A token may stand for the user.
    return last < kShortestKey ? std::nullopt : std::optional(Span{at, at + last});
  }
  // That was a port, and the "@" is in the path.
  if (const size_t after = Skip(rest, colon + 1, kDigits); after > colon + 1 && rest[after] == '/')
    return std::nullopt;
  return Span{at + colon + 1, at + last};
}

// The credential that follows the name from `begin` to `end`, if any does.
std::optional<Span> CredentialAfter(std::string_view text, size_t begin, size_t end) {
  const std::string_view written = text.substr(begin, end - begin);
  if (text.substr(end).starts_with("://")) return PasswordAt(text, end + 3);
  const size_t closed = Skip(text, end, "\\\"'");
  const size_t sign = Skip(text, closed, " ");
  const bool assigns = sign < text.size() && (text[sign] == '=' || text[sign] == ':');
  const bool scheme =
      written == "Bearer" || (written == "Token" && begin > 0 && IsQuote(text[begin - 1]));
  const bool follows = sign > end && closed == end && !text.substr(sign).starts_with('-') &&
                       (written.starts_with("--") || scheme);
  if (!assigns && !follows) return std::nullopt;
  // Part of a path or of "gym:module:name".
  if (assigns && text[sign] == ':' && begin > 0 &&
      (text[begin - 1] == ':' || text[begin - 1] == '/'))
    return std::nullopt;
  const size_t start = assigns ? Skip(text, sign + 1, " ") : sign;
  const Name name(written);
  const bool names_module = assigns && text[sign] == ':' && closed == end && start == sign + 1;
  const bool sure =
      scheme || name.EndsAsCredential() || (name.MentionsCredential() && !names_module);
  // As in api_token_prod, but not in tokenizer.
  const bool may_be = name.last_word == "key" ||
                      (name.whole.find("token") != kNone && name.whole.find("tokeniz") == kNone);
  if (!sure && (!may_be || (names_module && name.last_word != "key"))) return std::nullopt;
  const std::optional<Span> span = ValueAt(text, start, text.substr(end).starts_with("\":"));
  if (!span || span->begin == span->end) return std::nullopt;
  const std::string_view value = text.substr(span->begin, span->end - span->begin);
  const bool looks_secret = name.last_word == "key"
                                ? value.size() >= kShortestKey && value.find(' ') == kNone
                                : value.find_first_not_of(kDigits) != kNone;
  return sure || looks_secret ? span : std::nullopt;
}

std::vector<Span> FindCredentials(std::string_view text) {
  std::vector<Span> spans;
  for (size_t at = 0; at < text.size();) {
    const size_t begin = at;
    while (at < text.size() && InName(text[at])) ++at;
    if (at == begin) {
      ++at;
    } else if (const std::optional<Span> span = CredentialAfter(text, begin, at)) {
      at = spans.emplace_back(*span).end;
    }
  }
  return spans;
}

}  // namespace

std::vector<std::string> CredentialsIn(std::string_view settings) {
  std::vector<std::string> found;
  for (const Span& span : FindCredentials(settings)) {
    const std::string_view value = settings.substr(span.begin, span.end - span.begin);
    found.emplace_back(value);
    if (value.starts_with("Bearer ")) found.emplace_back(value.substr(value.find(' ') + 1));
    // The texts in a list or a map, without its keys.
    for (size_t at = value.find('"'); span.needs_quotes && at != kNone;) {
      const Span inner = *QuotedAt(value, at);
      if (!value.substr(inner.end).starts_with("\":")) {
        found.emplace_back(value.substr(inner.begin, inner.end - inner.begin));
      }
      at = value.find('"', inner.end + 1);
    }
  }
  std::erase_if(found, [](const std::string& each) { return each.size() < kShortestKnown; });
  std::ranges::stable_sort(found, std::greater(), &std::string::size);
  return found;
}

std::string WithoutCredentials(std::string_view text, const std::vector<std::string>& known) {
  std::string shown;
  size_t done = 0;
  for (const Span& span : FindCredentials(text)) {
    const std::string_view quote = span.needs_quotes ? "\"" : "";
    shown.append(text.substr(done, span.begin - done)).append(quote).append(kHidden).append(quote);
    done = span.end;
  }
  shown += text.substr(done);
  for (const std::string& each : known) {
    for (size_t at = shown.find(each); at != kNone; at = shown.find(each, at + kHidden.size())) {
      shown.replace(at, each.size(), kHidden);
    }
  }
  return shown;
}

}  // namespace hogpen
