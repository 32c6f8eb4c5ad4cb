// `hogpen compare`.
#ifndef HOGPEN_CLI_COMPARE_H_
#define HOGPEN_CLI_COMPARE_H_

#include <string>

namespace hogpen {

struct CompareArguments {
  std::string before;
  std::string after;
  double threshold_percent = 5;
  bool fail_on_regression = false;
};

// Returns the exit status, or throws.
int CompareCommand(const CompareArguments& arguments);

}  // namespace hogpen

#endif  // HOGPEN_CLI_COMPARE_H_
