// What embed_configs.py puts into the program.
#ifndef HOGPEN_CLI_SHIPPED_CONFIGS_H_
#define HOGPEN_CLI_SHIPPED_CONFIGS_H_

#include <map>
#include <string>

namespace hogpen {

// The text of each configuration in configs/, by its path there without ".yaml".
std::map<std::string, std::string> ShippedConfigs();

}  // namespace hogpen

#endif  // HOGPEN_CLI_SHIPPED_CONFIGS_H_
