// Finds LibTorch at run time, inside a PyTorch wheel of the build's version or a newer one.
#ifndef HOGPEN_ENGINES_TORCH_WHEEL_H_
#define HOGPEN_ENGINES_TORCH_WHEEL_H_

#include <filesystem>
#include <string>

namespace hogpen {

// The version that the build used, and the oldest one that loads. Empty if it used none.
std::string TorchVersion();
// Empty until LibTorch is loaded.
std::string LoadedTorchVersion();

// The folder of the torch package that `python` would import. Throws RunError, saying what to
// install, if there is none or it is too old.
std::filesystem::path FindTorchWheel(const std::string& python);

// Loads a shared library that links LibTorch, for good, and returns its handle for dlsym. LibTorch
// is that of HOGPEN_PYTHON, else what the dynamic linker finds, else that of python3. For a newer
// PyTorch the library is built anew, which takes minutes the first time.
void* LoadWithLibTorch(const std::filesystem::path& library, bool needs_cuda);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_WHEEL_H_
