// Names InfoNumbers.
#ifndef HOGPEN_ENVS_INFO_NAME_H_
#define HOGPEN_ENVS_INFO_NAME_H_

#include <string_view>
#include <vector>

#include "envs/vector_environment.h"

namespace hogpen {

// Takes UTF-8. One that is too long keeps whole characters of its start and its end, around a
// checksum of all of it, so that names which differ still do.
InfoNumber NamedNumber(std::string_view name);

// One for the return of each agent that has a name, while half of a run's names are left.
std::vector<InfoNumber> ReturnNumbers(const EnvironmentKind& kind);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_INFO_NAME_H_
