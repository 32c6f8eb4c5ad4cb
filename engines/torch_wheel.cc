#include "engines/torch_wheel.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <torch/headeronly/version.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <memory>

#include "common/error.h"
#include "common/worker/python_choice.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

// Importing torch would take seconds. The caller's folder is not searched: a folder named torch
// there is not an installation.
constexpr const char* kPrintTorchFolder = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
import importlib.util
spec = importlib.util.find_spec("torch")
if spec and spec.origin:
    sys.stdout.write(spec.origin)
)";

[[noreturn]] void Refuse(const std::string& problem) {
  throw RunError("this engine needs PyTorch " TORCH_VERSION ", but " + problem +
                 "; run `pip install torch==" TORCH_VERSION
                 "`, or set HOGPEN_PYTHON to a Python that has it");
}

struct CloseFile {
  void operator()(FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<FILE, CloseFile>;

// What the script writes to its standard output.
std::string RunPython(const std::string& python, const char* script) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw RunError(WithErrno("cannot make a pipe"));
  const File reader(fdopen(ends[0], "r"));
  File writer(fdopen(ends[1], "w"));
  if (!reader || !writer) throw RunError(WithErrno("cannot open a pipe"));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const std::array<const char*, 4> arguments = {python.c_str(), "-c", script, nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, python.c_str(), &actions, nullptr,
                                 const_cast<char* const*>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) Refuse(WithErrno("cannot run " + python, error));
  writer.reset();

  std::string output;
  for (int c = 0; (c = std::fgetc(reader.get())) != EOF;) output.push_back(static_cast<char>(c));
  // Ends when the child has been reaped, here or because SIGCHLD is ignored.
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return output;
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
  const fs::path wheel = fs::path(RunPython(python, kPrintTorchFolder)).parent_path();
  if (wheel.empty()) Refuse(python + " has no torch package");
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
