// Seeded random configurations, which must come back from their files unchanged.
#include <gtest/gtest.h>

#include <boost/locale/encoding_utf.hpp>
#include <cctype>
#include <cmath>
#include <regex>
#include <string>
#include <vector>

#include "common/error.h"
#include "common/random.h"
#include "keys/config_keys.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"

namespace hogpen {
namespace {

template <typename List>
std::string OneOf(const List& list, Random& random) {
  return *(std::begin(list) + random.Below(static_cast<int>(std::size(list))));
}

// Some text that YAML could mistake for something else, in double quotes.
std::string AwkwardText(Random& random) {
  const std::vector<std::string> pieces = {
      "a",   "É",   " ", ": ", " #", "- ", "[",   "}",    ",",    "'",     "*",   "&", "~", "null",
      "1e3", "\\n", "%", "/",  "日", "on", "\\t", "\\\"", "\\\\", "\\xa0", "---", "|", "="};
  std::string text;
  for (int count = 1 + random.Below(4); count > 0; --count) text += OneOf(pieces, random);
  return '"' + text + '"';
}

// Most are refused by any one key, so the caller tries several.
std::string Candidate(const Key& key, Random& random) {
  std::vector<std::string> words;
  const std::regex word("[a-z][a-z0-9_]*");
  for (std::sregex_iterator at(key.accepts.begin(), key.accepts.end(), word), end; at != end;
       ++at) {
    words.push_back(at->str());
  }
  const auto whole = [&] { return std::to_string(random.Bits() >> (14 + random.Below(50))); };
  const std::vector<std::string> candidates = {
      words.empty() ? "1" : OneOf(words, random),
      whole(),
      std::to_string(random.Uniform(-1, 1)) + "e" + std::to_string(random.Below(30) - 20),
      AwkwardText(random),
      "[" + whole() + "]",
      "[" + AwkwardText(random) + "]",
      "{file: " + AwkwardText(random) + "}",
      "{" + AwkwardText(random) + ": [" + whole() + ", 1.5e-7, " + AwkwardText(random) + "]}",
      "[conv: {channels: " + whole() + ", kernel: 3}, tanh, flatten, linear: " + whole() + "]"};
  return OneOf(candidates, random);
}

Config RandomConfig(uint64_t seed) {
  Random random(seed);
  Config config{.env = "cartpole"};
  for (const Key& key : Keys()) {
    for (int tries = 0; tries < 8; ++tries) {
      try {
        ApplySetting({key.path, Candidate(key, random), "test"}, config);
        break;
      } catch (const UsageError&) {
        continue;
      }
    }
  }
  return config;
}

std::string Reread(const std::string& text, const std::vector<std::string>& overrides = {}) {
  return ToYaml(ParseConfig(text, "run.yaml", overrides));
}

template <typename Unit>
std::string Encoded(const std::string& text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : boost::locale::conv::utf_to_utf<Unit>(text)) {
    for (size_t i = 0; i < sizeof(Unit); ++i) {
      bytes += static_cast<char>(unit >> (8 * (big_endian ? sizeof(Unit) - 1 - i : i)));
    }
  }
  return bytes;
}

std::string WithCapitalKeys(std::string text) {
  bool in_key = true;
  for (char& c : text) {
    in_key = c == '\n' || (in_key && c != ':' && c != '-');
    if (in_key) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  }
  return text;
}

TEST(ConfigPropertyTest, AnyConfigurationSurvivesAnyWayOfSavingIt) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    const std::string yaml = ToYaml(RandomConfig(seed));
    const std::string windows = std::regex_replace(yaml, std::regex("\n"), "\r\n");
    const std::string marked = "\uFEFF" + windows;
    for (const std::string& file :
         {yaml, "---\n" + yaml, windows, marked, WithCapitalKeys(yaml),
          Encoded<char16_t>(marked, false), Encoded<char16_t>(marked, true),
          Encoded<char16_t>(yaml, false), Encoded<char16_t>(yaml, true),
          Encoded<char32_t>(marked, false), Encoded<char32_t>(marked, true),
          Encoded<char32_t>(yaml, false), Encoded<char32_t>(yaml, true)}) {
      ASSERT_EQ(Reread(file), yaml) << "seed " << seed;
    }
  }
}

TEST(ConfigPropertyTest, OverridesSayAllThatAFileCan) {
  for (uint64_t seed = 100; seed < 160; ++seed) {
    const Config config = RandomConfig(seed);
    std::vector<std::string> overrides;
    for (const Key& key : Keys()) {
      overrides.push_back(WithCapitalKeys(key.path) + " = " + ValueOf(config, key.path) + "\r");
    }
    ASSERT_EQ(Reread("", overrides), ToYaml(config)) << "seed " << seed;
  }
}

TEST(ConfigPropertyTest, Utf16ThatIsCutShortIsRefused) {
  EXPECT_THROW(Reread(Encoded<char16_t>("task: infer\n", false) + "#"), UsageError);
}

TEST(ConfigPropertyTest, AMistakeInUtf16HasItsLine) {
  try {
    Reread(Encoded<char16_t>("\uFEFFtask: infer\r\nactors:\r\n\tcount: 2\r\n", false));
    FAIL();
  } catch (const UsageError& error) {
    EXPECT_STREQ(error.what(), "run.yaml:3: this line is indented with a tab; use spaces");
  }
}

}  // namespace
}  // namespace hogpen
