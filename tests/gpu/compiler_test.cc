// What NVRTC makes of environments. It needs no GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "common/files/output_file.h"
#include "engines/registry.h"
#include "envs/native/device_environment.h"
#include "envs/registry.h"
#include "tests/scratch_folder.h"

namespace hogpen {
namespace {

using testing::HasSubstr;

class CompilerTest : public testing::Test {
 protected:
  void SetUp() override { setenv("HOGPEN_CACHE", (folder_ / "").c_str(), 1); }

  static std::string Obstacle(const std::string& env, const std::string& options = "{}") {
    Config config;
    config.env = env;
    config.device = DeviceSetting{.gpu = true};
    config.gym.path = {"examples/compiled", "python"};
    config.header.options = options;
    const EnvironmentKind kind = FindEnvironment(config);
    const ObservationEncoder encoder(kind.observations, kind.has_masks, /*floats=*/false);
    return WhyNotCompiled(ForDevice(kind, encoder, kind.has_masks).source);
  }

  ScratchFolder folder_;
};

TEST_F(CompilerTest, TheShippedEnvironmentsCompile) {
  for (const std::string& name : EnvironmentNames()) EXPECT_EQ(Obstacle(name), "") << name;
  for (const std::string name : {"rocket", "warehouse", "lander", "tug"})
    EXPECT_EQ(Obstacle("source:examples/source/" + name + ".h"), "") << name;
}

TEST_F(CompilerTest, PartsOfEveryKindAndOptionsCompile) {
  EXPECT_EQ(Obstacle("source:tests/headers/bazaar.h", R"({"side": 5, "prize": 0.1})"), "");
}

TEST_F(CompilerTest, ACompiledClassLinks) { EXPECT_EQ(Obstacle("gym:warehouse:Warehouse"), ""); }

TEST_F(CompilerTest, AnErrorHasItsFileAndLineAlsoInAHeaderThatHasJustChanged) {
  const std::filesystem::path header = folder_ / "my world.h";
  const std::filesystem::path rules = folder_ / "rules.h";
  WriteAtomically(header, R"(#include "hogpen_env.h"
#include "rules.h"
struct World {
  static constexpr std::array kShape = {1};
  static constexpr int kActions = 2;
  void Reset(hogpen::Chance&) {}
  hogpen::Outcome Step(int action, hogpen::Chance&) { return {.reward = Reward(action)}; }
  void Observe(float* to) const { *to = 0; }
};
HOGPEN_ENVIRONMENT(World))");
  WriteAtomically(rules, "inline float Reward(int action) { return std::min(action, 1); }");
  EXPECT_EQ(Obstacle("source:" + header.string()), "");
  WriteAtomically(rules, "#include <cstdlib>\ninline float Reward(int) { return std::rand(); }");
  EXPECT_THAT(Obstacle("source:" + header.string()), HasSubstr("rules.h(2): error"));
}

TEST_F(CompilerTest, ADamagedKernelIsCompiledAgain) {
  ASSERT_EQ(Obstacle("catch"), "");
  const std::filesystem::path file =
      std::filesystem::directory_iterator(folder_ / "kernels")->path();
  const auto size = std::filesystem::file_size(file);
  std::filesystem::resize_file(file, size / 2);
  EXPECT_EQ(Obstacle("catch"), "");
  EXPECT_EQ(std::filesystem::file_size(file), size);
}

}  // namespace
}  // namespace hogpen
