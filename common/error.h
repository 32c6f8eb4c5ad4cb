// The two ways hogpen fails. Any other exception counts as a RunError.
#ifndef HOGPEN_COMMON_ERROR_H_
#define HOGPEN_COMMON_ERROR_H_

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace hogpen {

// The request cannot be carried out as written. The command exits with status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A valid run went wrong. The command exits with status 1.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// "<what>: <the system's text for the error>".
inline std::string WithErrno(const std::string& what, int error = errno) {
  return what + ": " + std::generic_category().message(error);
}

}  // namespace hogpen

#endif  // HOGPEN_COMMON_ERROR_H_
