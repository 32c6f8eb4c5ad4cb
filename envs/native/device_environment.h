// A header or a compiled class as a GPU's rollout takes it.
#ifndef HOGPEN_ENVS_NATIVE_DEVICE_ENVIRONMENT_H_
#define HOGPEN_ENVS_NATIVE_DEVICE_ENVIRONMENT_H_

#include <string>
#include <vector>

#include "common/device_environment.h"
#include "envs/vector_environment.h"
#include "models/interface/observation_encoder.h"

namespace hogpen {

// These three are for a `kind` with an EnvironmentKind::native that is not for the host only.

// It points into that. `masks` says whether the run keeps to them.
DeviceEnvironment ForDevice(const EnvironmentKind& kind, const ObservationEncoder& encoder,
                            bool masks);
// One for each of its figures, with its name.
std::vector<InfoNumber> NumbersOnDevice(const EnvironmentKind& kind);
// For people.
std::string DescribeDeviceFault(const EnvironmentKind& kind, int fault);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_NATIVE_DEVICE_ENVIRONMENT_H_
