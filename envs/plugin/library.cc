#include "envs/plugin/library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <utility>

#include "common/credentials.h"
#include "common/error.h"
#include "envs/plugin/hogpen_batch.h"

namespace hogpen {

PluginLibrary::PluginLibrary(std::string path, const std::string& options)
    : path_(std::move(path)),
      credentials_(CredentialsIn(options)),
      handle_(dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) {
    std::string reason = dlerror();
    if (reason.starts_with(path_ + ": ")) reason.erase(0, path_.size() + 2);
    Fail("cannot load it: " + reason +
         "; build it with `cc -shared -fPIC`, and link every library that it uses");
  }
  decltype(&hogpen_abi_version) abi_version = nullptr;
  Find("hogpen_abi_version", abi_version);
  const int32_t version = abi_version();
  batched_ = version == HOGPEN_BATCH_ABI_VERSION;
  if (version >= 1 && version <= HOGPEN_BATCH_ABI_VERSION) return;
  Fail(
      fmt::format("its ABI version is {}, but this hogpen has 1 and 2; build it again with this "
                  "hogpen's envs/plugin/hogpen_plugin.h or hogpen_batch.h",
                  version));
}

void* PluginLibrary::Symbol(const char* name, bool optional) const {
  void* const symbol = dlsym(handle_, name);
  if (symbol != nullptr || optional) return symbol;
  Fail(fmt::format("it has no function {}; define it as {} declares it", name,
                   batched_ ? "hogpen_batch.h" : "hogpen_plugin.h"));
}

void PluginLibrary::Check(const char* function, const char* error) const {
  if (error != nullptr) Fail(fmt::format("{} failed: {}", function, error));
}

void PluginLibrary::Fail(const std::string& problem) const {
  throw RunError(fmt::format("plugin {}: {}", path_, WithoutCredentials(problem, credentials_)));
}

}  // namespace hogpen
