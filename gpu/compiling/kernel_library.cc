#include "gpu/compiling/kernel_library.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <map>
#include <mutex>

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

std::string CacheName(const KernelSource& source, int architecture) {
  std::string all = CompilerIdentity() + source.text;
  for (const auto& [name, text] : source.headers) all += name + text;
  for (const std::string& linked : source.linked) all += linked + ReadText(linked);
  return fmt::format("{}.sm_{}", Fingerprint(all), architecture);
}

}  // namespace

Compiled CompileOnce(const KernelSource& source, int architecture) {
  const fs::path file = CacheFolder("kernels") / CacheName(source, architecture);
  Compiled compiled{.code = ReadCode(file)};
  if (!compiled.code.empty()) return compiled;
  compiled = Compile(source, architecture);
  if (!compiled.code.empty()) WriteCode(file, compiled.code);
  return compiled;
}

struct KernelLibrary::Code {
  std::shared_future<Compiled> compiled;
  std::once_flag loaded;
  cudaLibrary_t library = nullptr;
};

KernelLibrary::KernelLibrary(KernelSource source) {
  static std::mutex mutex;
  // It lasts until the process ends, by when the driver may be gone.
  static auto& known = *new std::map<std::string, std::shared_ptr<Code>>;
  const int architecture = CurrentLimits().architecture;
  const std::string name = CacheName(source, architecture);
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Code>& code = known[name];
  if (code == nullptr) {
    code = std::make_shared<Code>(
        std::async(std::launch::async, [source = std::move(source), architecture] {
          Unpin();
          return CompileOnce(source, architecture);
        }));
  }
  code_ = code;
}

KernelLibrary::KernelLibrary(const std::string& code)
    : code_(std::make_shared<Code>(
          std::async(std::launch::deferred, [code] { return Compiled{code}; }))) {}

// The compiler must not be at work when the process ends.
KernelLibrary::~KernelLibrary() { code_->compiled.wait(); }

const void* KernelLibrary::Find(const char* name) const {
  const Compiled& compiled = code_->compiled.get();
  if (compiled.code.empty())
    throw RunError("cannot make a kernel for this run, as " + compiled.obstacle);
  cudaError_t status = cudaSuccess;
  std::call_once(code_->loaded, [&] {
    status = cudaLibraryLoadData(&code_->library, compiled.code.data(), nullptr, nullptr, 0,
                                 nullptr, nullptr, 0);
  });
  Check(status, "load a kernel");
  cudaKernel_t kernel = nullptr;
  Check(cudaLibraryGetKernel(&kernel, code_->library, name), "find a kernel");
  return kernel;
}

}  // namespace hogpen::gpu
