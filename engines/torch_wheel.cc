#include "engines/torch_wheel.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <fstream>

#include "common/error.h"
#include "common/worker/python_choice.h"
#include "common/worker/python_package.h"
#include "engines/torch_build.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void Refuse(const std::string& problem) {
  throw RunError(
      "this engine needs PyTorch " TORCH_VERSION " or newer, but " + problem +
      "; run `pip install --upgrade torch`, or set HOGPEN_PYTHON to a Python that has it");
}

// '2.11.0+cu130', or '2.11.0a0+git...' from source. The build's, if the wheel does not say.
std::string VersionOf(const fs::path& wheel) {
  std::ifstream file(wheel / "version.py");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("__version__")) continue;
    const size_t first = line.find_first_of("'\"") + 1;
    return line.substr(first, line.find_first_of("'\"", first) - first);
  }
  return TORCH_VERSION;
}

// Negative for an older release than the build's, and positive for a newer one.
int CompareWithBuild(const std::string& version) {
  return strverscmp(version.substr(0, version.find_first_not_of("0123456789.")).c_str(),
                    TORCH_VERSION);
}

void* Open(const fs::path& library) { return dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL); }

void* OpenOrRefuse(const fs::path& library) {
  void* const handle = Open(library);
  if (handle == nullptr) Refuse(std::string("loading it failed: ") + dlerror());
  return handle;
}

// The file to load for `library`.
fs::path ForWheel(const fs::path& library, const fs::path& wheel, bool needs_cuda) {
  if (needs_cuda && !fs::exists(wheel / "lib/libtorch_cuda.so"))
    Refuse(wheel.string() + " was built without CUDA");
  const std::string version = VersionOf(wheel);
  return CompareWithBuild(version) == 0 ? library
                                        : BuildForWheel(library, wheel, version, needs_cuda);
}

// The library's search path names the build's PyTorch, which the user's choice goes before.
void* OpenAsBuilt(const fs::path& library) {
  void* const handle = NamedPython() ? nullptr : Open(library);
  // LibTorch has no stable ABI, so another release could crash rather than fail to load.
  if (handle != nullptr && CompareWithBuild(LoadedTorchVersion()) != 0) {
    throw RunError("the dynamic linker found PyTorch " + LoadedTorchVersion() +
                   " in place of " TORCH_VERSION "; set HOGPEN_PYTHON to the Python that has it");
  }
  return handle;
}

}  // namespace

std::string TorchVersion() { return TORCH_VERSION; }

std::string LoadedTorchVersion() {
  void* const c10 = dlopen("libc10.so", RTLD_NOW | RTLD_NOLOAD);
  link_map* loaded = nullptr;
  if (c10 == nullptr || dlinfo(c10, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) return "";
  return VersionOf(fs::path(loaded->l_name).parent_path().parent_path());
}

fs::path FindTorchWheel(const std::string& python) {
  const fs::path wheel = FindPythonPackage(python, "torch");
  if (wheel.empty() || !fs::exists(wheel / "__init__.py"))
    Refuse(python + " has no torch package, or cannot be run");
  if (CompareWithBuild(VersionOf(wheel)) < 0)
    Refuse(wheel.string() + " is version " + VersionOf(wheel));
  return wheel;
}

void* LoadWithLibTorch(const fs::path& library, bool needs_cuda) {
  if (void* const handle = OpenAsBuilt(library)) return handle;
  const fs::path wheel = FindTorchWheel(Pythons().front());
  const fs::path module = ForWheel(library, wheel, needs_cuda);
  // It finds its own dependencies, and the dynamic linker then knows them all by name.
  OpenOrRefuse(wheel / "lib" / (needs_cuda ? "libtorch_cuda.so" : "libtorch_cpu.so"));
  return OpenOrRefuse(module);
}

}  // namespace hogpen
