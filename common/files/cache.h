// Where hogpen keeps what it has compiled.
#ifndef HOGPEN_COMMON_FILES_CACHE_H_
#define HOGPEN_COMMON_FILES_CACHE_H_

#include <filesystem>
#include <string>

namespace hogpen {

// Empty if it is not set.
std::string Variable(const char* name);

// A folder in HOGPEN_CACHE, or else in the user's cache. It may not exist yet.
std::filesystem::path CacheFolder(const std::string& name);
// A name for what is made from `text`.
std::string Fingerprint(const std::string& text);

}  // namespace hogpen

#endif  // HOGPEN_COMMON_FILES_CACHE_H_
