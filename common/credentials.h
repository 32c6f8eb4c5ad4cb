// Keeps credentials out of what people see and share: the terminal, reports, tables and errors.
//
// A credential is the password of a URL, a bearer token, or the value of a name such as api_key,
// authToken or DB_PASSWORD. The text may be JSON, YAML, a Python repr, `name=value` or
// `--name value`, and may itself have been quoted.
#ifndef HOGPEN_COMMON_CREDENTIALS_H_
#define HOGPEN_COMMON_CREDENTIALS_H_

#include <string>
#include <string_view>
#include <vector>

namespace hogpen {

// Those in `settings` that are long enough to be recognised without their names, longest first.
std::vector<std::string> CredentialsIn(std::string_view settings);

// `text` with "***" for each credential in it, and for each of `known` wherever that stands.
std::string WithoutCredentials(std::string_view text, const std::vector<std::string>& known = {});

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CREDENTIALS_H_
