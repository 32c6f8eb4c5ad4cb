// Compiles a user's header into a library, once for each content of it and of all that it includes.
#ifndef HOGPEN_ENVS_SOURCE_COMPILER_H_
#define HOGPEN_ENVS_SOURCE_COMPILER_H_

#include <filesystem>
#include <string>

namespace hogpen {

struct CompiledHeader {
  std::filesystem::path library;  // In the user's cache.
  std::string code;               // After preprocessing.
};

// `options` is HeaderOptions::macro. It forks. Throws UsageError with the compiler's messages, or
// if there is no compiler or it takes over `seconds`.
CompiledHeader CompileEnvironment(const std::filesystem::path& header, const std::string& options,
                                  double seconds);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_SOURCE_COMPILER_H_
