#include "engines/registry.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "common/error.h"
#include "engines/torch_wheel.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

bool IsLoaded(const char* library) { return dlopen(library, RTLD_NOW | RTLD_NOLOAD) != nullptr; }

// One test, because what is loaded stays loaded.
TEST(RegistryTest, LoadsOnlyWhatIsNeededAndStartsNoThread) {
  EXPECT_NE(LoadEngine(EngineKind::kFused, /*on_gpu=*/false), nullptr);
  EXPECT_FALSE(IsLoaded("libc10.so"));

  EXPECT_NE(LoadEngine(EngineKind::kTorch, /*on_gpu=*/false), nullptr);
  EXPECT_TRUE(IsLoaded("libtorch_cpu.so"));
  EXPECT_FALSE(IsLoaded("libtorch_cuda.so"));

  if (BuiltWithCuda()) {
    EXPECT_NE(LoadEngine(EngineKind::kTorch, /*on_gpu=*/true),
              LoadEngine(EngineKind::kFused, /*on_gpu=*/true));
  } else {
    EXPECT_THAT([] { LoadEngine(EngineKind::kFused, /*on_gpu=*/true); },
                ThrowsMessage<RunError>(HasSubstr("built without CUDA")));
  }
  EXPECT_EQ(std::distance(fs::directory_iterator("/proc/self/task"), {}), 1);
}

// A program that answers as a Python would whose torch package has this `__init__.py`.
std::string FakePython(const std::string& origin) {
  const fs::path path = fs::path(testing::TempDir()) / "fake python";
  std::ofstream(path) << "#!/bin/sh\nprintf %s '" << origin << "'\n";
  fs::permissions(path, fs::perms::owner_all);
  return path;
}

TEST(TorchWheelTest, AMissingPythonIsNamed) {
  EXPECT_THAT(
      [] { FindTorchWheel(testing::TempDir() + "no-such-python"); },
      ThrowsMessage<RunError>(AllOf(HasSubstr("no-such-python"), HasSubstr("HOGPEN_PYTHON"))));
}

TEST(TorchWheelTest, APythonWithoutTorchIsToldWhatToInstall) {
  EXPECT_THAT([] { FindTorchWheel(FakePython("")); },
              ThrowsMessage<RunError>(AllOf(HasSubstr("has no torch package"),
                                            HasSubstr("pip install --upgrade torch"))));
}

TEST(TorchWheelTest, AnOlderVersionIsRefused) {
  const fs::path wheel = fs::path(testing::TempDir()) / "torch";
  fs::create_directories(wheel);
  std::ofstream(wheel / "__init__.py") << "\n";
  std::ofstream(wheel / "version.py") << "__all__ = ['__version__']\n__version__ = '1.13.1+cpu'\n";
  EXPECT_THAT([&] { FindTorchWheel(FakePython(wheel)); },
              ThrowsMessage<RunError>(HasSubstr("is version 1.13.1+cpu")));
}

}  // namespace
}  // namespace hogpen
