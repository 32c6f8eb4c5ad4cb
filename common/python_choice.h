// Which Python hogpen turns to, for LibTorch and for environments.
#ifndef HOGPEN_COMMON_PYTHON_CHOICE_H_
#define HOGPEN_COMMON_PYTHON_CHOICE_H_

#include <cstdlib>
#include <optional>
#include <string>

namespace hogpen {

// The one that the user has named.
inline std::optional<std::string> NamedPython() {
  const char* const named = std::getenv("HOGPEN_PYTHON");
  if (named == nullptr || *named == '\0') return std::nullopt;
  return named;
}

inline std::string ChosenPython() { return NamedPython().value_or("python3"); }

}  // namespace hogpen

#endif  // HOGPEN_COMMON_PYTHON_CHOICE_H_
