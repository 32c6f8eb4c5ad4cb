// Environments whose first steps are a teacher's.
#ifndef HOGPEN_ENVS_TAUGHT_VECTOR_H_
#define HOGPEN_ENVS_TAUGHT_VECTOR_H_

#include <cstdint>
#include <memory>

#include "envs/vector_environment.h"

namespace hogpen {

// For so many `steps` it ignores the caller's actions. The last of them truncates every episode,
// and the kind's ordinary vector takes over. `all` is as in EnvironmentKind::make_taught.
std::unique_ptr<VectorEnvironment> MakeTaughtVector(const EnvironmentKind& kind,
                                                    const VectorSpec& spec, int64_t all,
                                                    int64_t steps);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_TAUGHT_VECTOR_H_
