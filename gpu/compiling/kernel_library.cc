#include "gpu/compiling/kernel_library.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "common/error.h"
#include "common/files/cache.h"
#include "common/files/input_file.h"
#include "common/files/output_file.h"
#include "gpu/cuda_error.h"
#include "gpu/launch.h"

namespace hogpen::gpu {
namespace {

namespace fs = std::filesystem;

// A file is the fingerprint of its code, and then the code. Empty unless it is sound.
std::string ReadCode(const fs::path& file) {
  try {
    const std::string contents = ReadText(file);
    std::string code = contents.substr(std::min(contents.size(), Fingerprint("").size()));
    if (contents.starts_with(Fingerprint(code))) return code;
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): it is compiled instead.
  }
  return "";
}

void WriteCode(const fs::path& file, const std::string& code) {
  try {
    MakeFolder(file.parent_path());
    // Not in place, as several processes may be at it.
    const fs::path own = fmt::format("{}.{}", file.string(), gettid());
    WriteAtomically(own, Fingerprint(code) + code);
    fs::rename(own, file);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
    // The next run compiles again.
  }
}

}  // namespace

Compiled CompileOnce(const KernelSource& source, int architecture) {
  std::string all = CompilerIdentity() + source.text;
  for (const auto& [name, text] : source.headers) all += name + text;
  const fs::path file =
      CacheFolder("kernels") / fmt::format("{}.sm_{}", Fingerprint(all), architecture);
  Compiled compiled{.code = ReadCode(file)};
  if (!compiled.code.empty()) return compiled;
  compiled = Compile(source, architecture);
  if (!compiled.code.empty()) WriteCode(file, compiled.code);
  return compiled;
}

std::unique_ptr<KernelLibrary> KernelLibrary::Load(const KernelSource& source) {
  const Compiled compiled = CompileOnce(source, CurrentLimits().architecture);
  if (!compiled.has_compiler) return nullptr;
  if (compiled.code.empty())
    throw RunError("cannot make a kernel for this run, as " + compiled.obstacle);
  return std::make_unique<KernelLibrary>(compiled.code);
}

KernelLibrary::KernelLibrary(const std::string& code) {
  Check(cudaLibraryLoadData(&library_, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "load a kernel");
}

const void* KernelLibrary::Find(const char* name) const {
  cudaKernel_t kernel = nullptr;
  Check(cudaLibraryGetKernel(&kernel, library_, name), "find a kernel");
  return kernel;
}

}  // namespace hogpen::gpu
