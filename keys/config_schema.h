#ifndef HOGPEN_KEYS_CONFIG_SCHEMA_H_
#define HOGPEN_KEYS_CONFIG_SCHEMA_H_

#include <string>

namespace hogpen {

// The configuration's JSON Schema, for editors. It knows each key on its own, in lower case.
std::string KeysAsJsonSchema();

}  // namespace hogpen

#endif  // HOGPEN_KEYS_CONFIG_SCHEMA_H_
