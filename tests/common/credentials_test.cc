#include "common/credentials.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

namespace hogpen {
namespace {

TEST(CredentialsTest, HidesThemHoweverTheyAreWritten) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"api_key": "a\"b", "size": 3})", R"({"api_key": "***", "size": 3})"},
      {R"("k={\"authToken\": \"a\\\"b\", \"n\": 1}")", R"("k={\"authToken\": \"***\", \"n\": 1}")"},
      {"({'DB_PASSWORD': 'a b', 'n': 1})", "({'DB_PASSWORD': '***', 'n': 1})"},
      {R"({"pin_password": 123456})", R"({"pin_password": "***"})"},
      {R"({"auth": ["me", "a]b"], "n": 1})", R"({"auth": "***", "n": 1})"},
      {"size=3;secret_key=abc,n=2", "size=3;secret_key=***,n=2"},
      {"--password abc --size 3", "--password *** --size 3"},
      {"gym.kwargs.X-API-Key=abc", "gym.kwargs.X-API-Key=***"},
      {R"({"api_token_prod": "abc", "login": ["me", "abc"]})",
       R"({"api_token_prod": "***", "login": "***"})"},
      {R"([["Authorization", "Token abc"]])", R"([["Authorization", "Token ***"]])"},
      {"token:abc", "token:***"},
      {"Authorization: Bearer abc", "Authorization: ***"},
      {R"({"header": "Bearer abc"})", R"({"header": "Bearer ***"})"},
      {"postgres://me:a/b@host/db", "postgres://me:***@host/db"},
      {"redis://:a@b@host:1/0", "redis://:***@host:1/0"},
      {"https://host/a?n=1&access_token=abc&m=2", "https://host/a?n=1&access_token=***&m=2"},
      {"openai_key: 0123456789abcdefg", "openai_key: ***"},
      {R"({"token": "cut sho)", R"({"token": "***)"}};
  for (const auto& [text, shown] : cases) {
    EXPECT_EQ(WithoutCredentials(text), shown);
    EXPECT_EQ(WithoutCredentials(shown), shown);
  }
}

TEST(CredentialsTest, LeavesOtherSettingsAndMessages) {
  for (const char* text :
       {R"({"max_tokens": 4096, "pad_token": 0, "secret_door": true, "key": "red", "token": null})",
        "gym:secret:Maze", "secret_maze:Shaping", "/tmp/token:12: unknown key \"actors.cont\"",
        "https://host:8080/a@b", "ssh://me@host", "compass: north", "password", "token=", "a://"}) {
    EXPECT_EQ(WithoutCredentials(text), text);
  }
}

TEST(CredentialsTest, HidesKnownOnesWithoutTheirNames) {
  const std::vector<std::string> known =
      CredentialsIn(R"({"token": "abcdef", "credentials": {"account": "uvwxyz"}, "pwd": "e"})");
  EXPECT_EQ(WithoutCredentials("the account refused abcdef and uvwxyz", known),
            "the account refused *** and ***");
}

}  // namespace
}  // namespace hogpen
