#include "common/files/cache.h"

#include <fmt/format.h>

#include <cstdlib>

namespace hogpen {

namespace fs = std::filesystem;

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path CacheFolder(const std::string& name) {
  fs::path root = Variable("HOGPEN_CACHE");
  if (const fs::path shared = Variable("XDG_CACHE_HOME"); root.empty()) {
    root = (shared.empty() ? fs::path(Variable("HOME")) / ".cache" : shared) / "hogpen";
  }
  return fs::absolute(root / name);
}

std::string Fingerprint(const std::string& text) {
  return fmt::format("{:016x}", std::hash<std::string>()(text));
}

}  // namespace hogpen
