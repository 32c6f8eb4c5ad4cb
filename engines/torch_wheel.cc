#include "engines/torch_wheel.h"

#include <dlfcn.h>
#include <link.h>
#include <torch/headeronly/version.h>

#include <fstream>

#include "common/error.h"
#include "common/worker/python_choice.h"
#include "common/worker/python_package.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void Refuse(const std::string& problem) {
  throw RunError("this engine needs PyTorch " TORCH_VERSION ", but " + problem +
                 "; run `pip install torch==" TORCH_VERSION
                 "`, or set HOGPEN_PYTHON to a Python that has it");
}

// LibTorch has no stable ABI, so another release could crash rather than fail to load.
void CheckVersion(const fs::path& wheel) {
  std::ifstream file(wheel / "version.py");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("__version__")) continue;
    // The line reads: __version__ = '2.11.0+cu130', or '2.11.0a0+git...' from source.
    const size_t first = line.find_first_of("'\"") + 1;
    const std::string version = line.substr(first, line.find_first_of("'\"", first) - first);
    if (version.substr(0, version.find_first_of("+a")) == TORCH_VERSION) return;
    Refuse(wheel.string() + " is version " + version);
  }
}

void* Open(const fs::path& library) { return dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL); }

void* OpenOrRefuse(const fs::path& library) {
  void* const handle = Open(library);
  if (handle == nullptr) Refuse(std::string("loading it failed: ") + dlerror());
  return handle;
}

void CheckLoadedVersion() {
  void* const c10 = dlopen("libc10.so", RTLD_NOW | RTLD_NOLOAD);
  link_map* loaded = nullptr;
  if (c10 != nullptr && dlinfo(c10, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0) {
    CheckVersion(fs::path(loaded->l_name).parent_path().parent_path());
  }
}

}  // namespace

std::string TorchVersion() { return TORCH_VERSION; }

fs::path FindTorchWheel(const std::string& python) {
  const fs::path wheel = FindPythonPackage(python, "torch");
  if (wheel.empty() || !fs::exists(wheel / "__init__.py"))
    Refuse(python + " has no torch package, or cannot be run");
  CheckVersion(wheel);
  return wheel;
}

void* LoadWithLibTorch(const fs::path& library, bool needs_cuda) {
  // The library's search path names the build's PyTorch, which the user's choice goes before.
  if (void* const handle = NamedPython() ? nullptr : Open(library)) {
    CheckLoadedVersion();
    return handle;
  }
  const fs::path wheel = FindTorchWheel(Pythons().front());
  // It finds its own dependencies, and the dynamic linker then knows them all by name.
  const fs::path libtorch = wheel / "lib" / (needs_cuda ? "libtorch_cuda.so" : "libtorch_cpu.so");
  if (needs_cuda && !fs::exists(libtorch)) Refuse(wheel.string() + " was built without CUDA");
  OpenOrRefuse(libtorch);
  return OpenOrRefuse(library);
}

}  // namespace hogpen
