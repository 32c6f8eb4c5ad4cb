#include "gpu/compiling/linker.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <nvJitLink.h>

#include "gpu/compiling/nvidia_library.h"

namespace hogpen::gpu {

#define HOGPEN_JIT_LINK(function) (reinterpret_cast<decltype(function)*>(dlsym(library, #function)))

Compiled Link(const std::string& kernels, const std::vector<std::string>& files, int architecture,
              bool as_ptx) {
  static void* const library =
      LoadNvidiaLibrary(fmt::format("libnvJitLink.so.{}", HOGPEN_CUDA_MAJOR),
                        fmt::format("nvidia.cu{}", HOGPEN_CUDA_MAJOR));
  if (library == nullptr) {
    return {.obstacle = fmt::format(
                "there is no nvJitLink, which `pip install 'nvidia-nvjitlink=={}.*'` brings",
                HOGPEN_CUDA_MAJOR)};
  }
  const std::string target = fmt::format("-arch=sm_{}", architecture);
  // As with NVRTC, its own cache would start CUDA.
  std::vector<const char*> options = {target.c_str(), "-lto", "-fma=0", "-no-cache"};
  if (as_ptx) options.push_back("-ptx");
  nvJitLinkHandle linker = nullptr;
  nvJitLinkResult status =
      HOGPEN_JIT_LINK(nvJitLinkCreate)(&linker, options.size(), options.data());
  if (status == NVJITLINK_SUCCESS) {
    status = HOGPEN_JIT_LINK(nvJitLinkAddData)(linker, NVJITLINK_INPUT_LTOIR, kernels.data(),
                                               kernels.size(), "hogpen.cu");
  }
  for (const std::string& file : files) {
    if (status != NVJITLINK_SUCCESS) break;
    status = HOGPEN_JIT_LINK(nvJitLinkAddFile)(linker, NVJITLINK_INPUT_LTOIR, file.c_str());
  }
  if (status == NVJITLINK_SUCCESS) status = HOGPEN_JIT_LINK(nvJitLinkComplete)(linker);
  const auto fetch = [&](auto* measure, auto* read) {
    size_t size = 0;
    measure(linker, &size);
    std::string bytes(size, '\0');
    if (size > 0) read(linker, bytes.data());
    return bytes;
  };
  Compiled linked;
  if (status != NVJITLINK_SUCCESS) {
    const std::string log =
        fetch(HOGPEN_JIT_LINK(nvJitLinkGetErrorLogSize), HOGPEN_JIT_LINK(nvJitLinkGetErrorLog));
    linked.obstacle = fmt::format("nvJitLink does not link it (error {}):\n{}\n",
                                  static_cast<int>(status), log.substr(0, log.find('\0')));
  } else if (as_ptx) {
    linked.code =
        fetch(HOGPEN_JIT_LINK(nvJitLinkGetLinkedPtxSize), HOGPEN_JIT_LINK(nvJitLinkGetLinkedPtx));
  } else {
    linked.code = fetch(HOGPEN_JIT_LINK(nvJitLinkGetLinkedCubinSize),
                        HOGPEN_JIT_LINK(nvJitLinkGetLinkedCubin));
  }
  HOGPEN_JIT_LINK(nvJitLinkDestroy)(&linker);
  return linked;
}

}  // namespace hogpen::gpu
