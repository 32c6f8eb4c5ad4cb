#include "engines/registry.h"

#include <dlfcn.h>

#include <filesystem>
#include <string>

#include "common/error.h"
#include "engines/cpu/cpu_engine.h"
#include "engines/module.h"
#include "engines/profiler_module.h"
#include "engines/script_inspector.h"
#include "engines/torch_wheel.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

// Bazel's output tree, a runfiles tree and a bundle all have engines/ at their root, and the
// program at or below that root. The program of another workspace has it among its runfiles.
fs::path FindModule(const std::string& name) {
  const fs::path program = fs::read_symlink("/proc/self/exe");
  std::error_code unreadable;
  fs::path in_runfiles =
      fs::path(program.string() + ".runfiles/" HOGPEN_REPOSITORY "/engines") / name;
  for (fs::path folder = program.parent_path();; folder = folder.parent_path()) {
    const fs::path module = folder / "engines" / name;
    if (fs::exists(module, unreadable)) return module;
    if (folder == folder.root_path()) break;
  }
  if (fs::exists(in_runfiles, unreadable)) return in_runfiles;
  throw RunError("cannot find engines/" + name + " beside or above " + program.string() +
                 "; to move hogpen, build //:bundle and unpack all of it");
}

fs::path FindTorchModule(bool on_gpu) {
  if (TorchVersion().empty()) {
    throw RunError(
        "this hogpen was built without PyTorch; `tools/bazel build //:hogpen` builds all of it");
  }
  return FindModule(on_gpu ? "libhogpen_cuda.so" : "libhogpen_torch.so");
}

template <typename Function>
Function* FindEntry(void* module, const fs::path& path, const char* name) {
  void* const entry = dlsym(module, name);
  if (entry == nullptr) throw RunError(path.string() + " is not a hogpen module; build it again");
  return reinterpret_cast<Function*>(entry);
}

// Of a module that does not link LibTorch.
template <typename Function>
Function* LoadEntry(const std::string& name, const char* entry) {
  const fs::path path = FindModule(name);
  void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw RunError(std::string("cannot load ") + dlerror());
  return FindEntry<Function>(module, path, entry);
}

}  // namespace

EngineFactory LoadEngine(EngineKind kind, bool on_gpu) {
  if (kind == EngineKind::kFused && !on_gpu) {
    return [](const EngineSpec& spec) -> std::unique_ptr<Engine> { return MakeCpuEngine(spec); };
  }
  if (on_gpu && !BuiltWithCuda()) {
    throw RunError("this hogpen was built without CUDA; install nvcc and build it again");
  }
  if (kind == EngineKind::kFused) {
    return LoadEntry<decltype(hogpen_engine_factory)>("libhogpen_fused.so",
                                                      "hogpen_engine_factory")();
  }
  const fs::path path = FindTorchModule(on_gpu);
  void* const module = LoadWithLibTorch(path, on_gpu);
  return FindEntry<decltype(hogpen_engine_factory)>(module, path, "hogpen_engine_factory")();
}

std::string WhyNotCompiled(const KernelSource& source) {
  std::string obstacle;
  LoadEntry<decltype(hogpen_try_source)>("libhogpen_fused.so", "hogpen_try_source")(source,
                                                                                    obstacle);
  return obstacle;
}

std::string WhyNoGpuCompiler() {
  std::string obstacle;
  LoadEntry<decltype(hogpen_try_compiler)>("libhogpen_fused.so", "hogpen_try_compiler")(obstacle);
  return obstacle;
}

ScriptInspector LoadScriptInspector() {
  const fs::path path = FindTorchModule(/*on_gpu=*/false);
  void* const module = LoadWithLibTorch(path, /*needs_cuda=*/false);
  return FindEntry<decltype(hogpen_script_inspector)>(module, path, "hogpen_script_inspector")();
}

const gpu::Profiler& LoadProfiler() {
  return *LoadEntry<decltype(hogpen_profiler)>("libhogpen_trace.so", "hogpen_profiler")();
}

bool BuiltWithCuda() { return HOGPEN_CUDA != 0; }

}  // namespace hogpen
