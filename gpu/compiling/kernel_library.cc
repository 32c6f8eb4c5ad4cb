#include "gpu/compiling/kernel_library.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "common/error.h"
#include "common/files/cache.h"
#include "common/files/input_file.h"
#include "common/files/output_file.h"
#include "common/machine/cpu_affinity.h"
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
  for (const std::string& linked : source.linked) all += linked + ReadText(linked);
  const fs::path file =
      CacheFolder("kernels") / fmt::format("{}.sm_{}", Fingerprint(all), architecture);
  Compiled compiled{.code = ReadCode(file)};
  if (!compiled.code.empty()) return compiled;
  compiled = Compile(source, architecture);
  if (!compiled.code.empty()) WriteCode(file, compiled.code);
  return compiled;
}

KernelLibrary::KernelLibrary(KernelSource source)
    : compiled_(std::async(std::launch::async, [source = std::move(source),
                                                architecture = CurrentLimits().architecture] {
        Unpin();
        return CompileOnce(source, architecture);
      })) {}

KernelLibrary::KernelLibrary(const std::string& code)
    : compiled_(std::async(std::launch::deferred, [code] { return Compiled{code}; })) {}

KernelLibrary::~KernelLibrary() {
  if (library_ != nullptr) cudaLibraryUnload(library_);
}

const void* KernelLibrary::Find(const char* name) const {
  const Compiled& compiled = compiled_.get();
  if (compiled.code.empty())
    throw RunError("cannot make a kernel for this run, as " + compiled.obstacle);
  cudaError_t status = cudaSuccess;
  std::call_once(loaded_, [&] {
    status = cudaLibraryLoadData(&library_, compiled.code.data(), nullptr, nullptr, 0, nullptr,
                                 nullptr, 0);
  });
  Check(status, "load a kernel");
  cudaKernel_t kernel = nullptr;
  Check(cudaLibraryGetKernel(&kernel, library_, name), "find a kernel");
  return kernel;
}

}  // namespace hogpen::gpu
