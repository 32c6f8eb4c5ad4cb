// A plugin's shared library, in this process. Whatever goes wrong throws RunError, with a message
// that starts with the plugin's name.
#ifndef HOGPEN_ENVS_PLUGIN_LIBRARY_H_
#define HOGPEN_ENVS_PLUGIN_LIBRARY_H_

#include <string>
#include <vector>

namespace hogpen {

class PluginLibrary {
 public:
  // Loads it for good. It may start threads, so this process must not fork afterwards. Its errors
  // do not show the credentials in `options`.
  PluginLibrary(std::string path, const std::string& options);

  // Whether it has the interface of hogpen_batch.h, and not that of hogpen_plugin.h.
  bool batched() const { return batched_; }

  template <typename Function>
  void Find(const char* name, Function*& function, bool optional = false) const {
    function = reinterpret_cast<Function*>(Symbol(name, optional));
  }
  // `error` is what `function` returned.
  void Check(const char* function, const char* error) const;
  [[noreturn]] void Fail(const std::string& problem) const;

 private:
  void* Symbol(const char* name, bool optional) const;

  std::string path_;
  std::vector<std::string> credentials_;
  void* handle_;
  bool batched_ = false;
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_PLUGIN_LIBRARY_H_
