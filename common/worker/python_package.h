// Finds what pip has installed, without importing it.
#ifndef HOGPEN_COMMON_WORKER_PYTHON_PACKAGE_H_
#define HOGPEN_COMMON_WORKER_PYTHON_PACKAGE_H_

#include <filesystem>
#include <string>

namespace hogpen {

// The folder of the package that `python` would import. Empty if it has none, or cannot be run.
std::filesystem::path FindPythonPackage(const std::string& python, const std::string& name);

}  // namespace hogpen

#endif  // HOGPEN_COMMON_WORKER_PYTHON_PACKAGE_H_
