// Which Python hogpen turns to, for LibTorch, environments and ranks.
#ifndef HOGPEN_COMMON_WORKER_PYTHON_CHOICE_H_
#define HOGPEN_COMMON_WORKER_PYTHON_CHOICE_H_

#include <optional>
#include <string>
#include <vector>

namespace hogpen {

// The one that the user has named.
std::optional<std::string> NamedPython();

// In the order to try them: the named one alone; else python3, then the build's if it is here.
std::vector<std::string> Pythons();

// Ends a message about a missing package. Empty unless this build has left its own packages out.
std::string AdviceOfBuild();

}  // namespace hogpen

#endif  // HOGPEN_COMMON_WORKER_PYTHON_CHOICE_H_
