#include "gpu/compiling/nvidia_library.h"

#include <dlfcn.h>

#include <string>

#include "common/worker/python_choice.h"
#include "common/worker/python_package.h"

namespace hogpen::gpu {

void* LoadNvidiaLibrary(const std::string& file, const std::string& package) {
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  const auto folder = FindPythonPackage(Pythons().front(), package);
  return folder.empty() ? nullptr : dlopen((folder / "lib" / file).c_str(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace hogpen::gpu
