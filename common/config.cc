#include "common/config.h"

#include "common/error.h"

namespace hogpen {

void Config::Refuse(const std::string& key, const std::string& problem) const {
  const auto origin = origins.find(key);
  throw UsageError((origin == origins.end() ? source : origin->second) + ": " + problem);
}

}  // namespace hogpen
