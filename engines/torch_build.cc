#include "engines/torch_build.h"

#include <fmt/format.h>
#include <sys/file.h>

#include <cmath>
#include <cstdio>
#include <memory>
#include <vector>

#include "common/error.h"
#include "common/files/cache.h"
#include "common/files/file_handle.h"
#include "common/files/input_file.h"
#include "common/process/build_folder.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

// The module has to share LibTorch's CUDA runtime, and its kernels are compiled for CUDA 13.
std::vector<std::string> CudaOptions(const fs::path& wheel) {
  const fs::path cuda = wheel.parent_path() / "nvidia/cu13";
  if (!fs::exists(cuda / "lib/libcudart.so.13")) {
    throw UsageError("it is not a wheel for CUDA 13; install one that is, or use engine=fused");
  }
  if (!fs::exists(cuda / "include/crt")) {
    throw UsageError("CUDA's headers are missing; run `pip install 'hogpen[cuda]'`");
  }
  return {"-isystem",           cuda / "include", "-L",         cuda / "lib",
          "-Wl,--no-as-needed", "-ltorch_cuda",   "-lc10_cuda", "-l:libcudart.so.13"};
}

}  // namespace

fs::path BuildForWheel(const fs::path& library, const fs::path& wheel, const std::string& version,
                       bool needs_cuda) try {
  const fs::path source = fs::path(library).replace_extension(".cc");
  const fs::path objects = fs::path(library).replace_extension(".a");
  const fs::path cache = CacheFolder("torch");
  fs::path built =
      cache /
      (Fingerprint(ReadText(source) + ReadText(objects) + ReadText(wheel / "version.py")) + ".so");
  if (fs::exists(built)) return built;

  const BuildFolder build(cache, INFINITY);
  std::vector<std::string> words = {"-O2",   "-w", "-shared",           source,
                                    objects, "-o", build.File("new.so")};
  words.insert(words.end(), {"-isystem", wheel / "include", "-L", wheel / "lib", "-ltorch_cpu",
                             "-lc10", "-pthread", "-Wl,-z,defs"});
  if (needs_cuda) {
    for (std::string& word : CudaOptions(wheel)) words.push_back(std::move(word));
  }
  fmt::print(stderr,
             "hogpen: building the torch engine for PyTorch {}; this takes a minute or two, once\n",
             version);
  // The runs of a sweep, or the ranks of a host, take turns. Without a lock each builds its own.
  const FileHandle lock(std::fopen((cache / ".lock").c_str(), "ae"));
  if (lock) flock(fileno(lock.get()), LOCK_EX);
  if (fs::exists(built)) return built;
  build.Compile(std::move(words));
  fs::rename(build.File("new.so"), built);
  return built;
} catch (const UsageError& error) {
  throw RunError(
      fmt::format("cannot build the torch engine for PyTorch {}: {}", version, error.what()));
}

}  // namespace hogpen
