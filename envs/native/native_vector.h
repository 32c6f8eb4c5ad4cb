// Vectors of a header's struct or of a compiled class, which step in the calling thread.
#ifndef HOGPEN_ENVS_NATIVE_NATIVE_VECTOR_H_
#define HOGPEN_ENVS_NATIVE_NATIVE_VECTOR_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "envs/native/batch_functions.h"
#include "envs/vector_environment.h"

namespace hogpen {

using Painter = std::function<std::optional<Picture>(std::span<const std::byte> state)>;

// `kind` has its EnvironmentKind::native. `paint` may be empty.
std::unique_ptr<VectorEnvironment> MakeNativeVector(const EnvironmentKind& kind,
                                                    const VectorSpec& spec,
                                                    const BatchFunctions& functions, Painter paint);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_NATIVE_NATIVE_VECTOR_H_
