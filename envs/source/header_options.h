// The key header.options, as envs/source/option.h takes it.
#ifndef HOGPEN_ENVS_SOURCE_HEADER_OPTIONS_H_
#define HOGPEN_ENVS_SOURCE_HEADER_OPTIONS_H_

#include <string>
#include <string_view>
#include <vector>

#include "common/config/config.h"

namespace hogpen {

class HeaderOptions {
 public:
  // `config` outlives it. Throws UsageError if a value is no number or flag.
  explicit HeaderOptions(const Config& config);

  // The text of HOGPEN_OPTIONS. Empty if there are none.
  const std::string& macro() const { return macro_; }
  // Throws UsageError if one is given that the preprocessed `code` does not ask for.
  void RequireAskedFor(std::string_view code) const;

 private:
  const Config& config_;
  std::vector<std::string> names_;
  std::string macro_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_SOURCE_HEADER_OPTIONS_H_
