// A BatchSpec that has been checked, as text that can cross to another process.
#ifndef HOGPEN_ENVS_BATCH_BATCH_DESCRIPTION_H_
#define HOGPEN_ENVS_BATCH_BATCH_DESCRIPTION_H_

#include <cstddef>
#include <string>

#include "envs/batch/batch_environment.h"

namespace hogpen {

// Room for any, in memory whose pages cost nothing until they are written.
inline constexpr size_t kDescriptionBytes = 64 << 20;

// A JSON object, with the spaces as Space reads them. Throws std::invalid_argument, with what is
// wrong with "it".
std::string DescribeBatch(const BatchSpec& spec);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_BATCH_BATCH_DESCRIPTION_H_
