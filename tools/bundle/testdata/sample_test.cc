// A test that ends in whichever way SAMPLE_ENDING names, for the test of the bundle's runner.

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>

namespace {

TEST(Sample, ReadsItsData) {
  const char* path = std::getenv("GREETING");
  ASSERT_NE(path, nullptr);
  std::string word;
  std::ifstream(path) >> word;
  EXPECT_EQ(word, "hello");
}

TEST(Sample, EndsAsTold) {
  const char* variable = std::getenv("SAMPLE_ENDING");
  const std::string ending = variable != nullptr ? variable : "skip";
  if (ending == "skip") GTEST_SKIP() << "told to skip";
  if (ending == "hang") pause();
  if (ending == "crash") std::_Exit(3);
  FAIL() << "told to fail";
}

}  // namespace
