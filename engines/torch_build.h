// Builds a module of the `torch` engine for a PyTorch other than the build's, as LibTorch has no
// stable ABI. It starts from the two files that module_kit.bzl puts beside the module.
#ifndef HOGPEN_ENGINES_TORCH_BUILD_H_
#define HOGPEN_ENGINES_TORCH_BUILD_H_

#include <filesystem>
#include <string>

namespace hogpen {

// Returns what stands in for `library` with the torch package in `wheel`, from the cache if it is
// there. Throws RunError if it cannot be built.
std::filesystem::path BuildForWheel(const std::filesystem::path& library,
                                    const std::filesystem::path& wheel, const std::string& version,
                                    bool needs_cuda);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_BUILD_H_
