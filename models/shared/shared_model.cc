#include "models/shared/shared_model.h"

#include <algorithm>
#include <utility>

#include "common/random.h"

namespace hogpen {

SharedModel::SharedModel(Architecture architecture, uint64_t seed,
                         const NormalizerSpec& normalizers)
    : architecture_(std::move(architecture)),
      floats_(kBuffers * architecture_.flat_size()),
      observations_(normalizers.actors,
                    normalizers.observations ? ElementCount(architecture_.input().shape) : 0),
      returns_(normalizers.actors, normalizers.returns ? 1 : 0) {
  Random random(StreamKey{.seed = seed, .purpose = Purpose::kWeights});
  for (const Parameter& parameter : architecture_.graph().parameters()) {
    const std::span<float> view =
        weights(Weights::kOnline).subspan(parameter.slot.offset, parameter.slot.size);
    std::ranges::fill(view, parameter.fill);
    // A constant without a name is in no file of weights, so every set has it from the start.
    for (int set = 0; set < kWeightSets; ++set)
      std::ranges::copy(parameter.values, Buffer(set).begin() + parameter.slot.offset);
    if (parameter.bound == 0) continue;
    for (float& value : view) value = random.Uniform(-parameter.bound, parameter.bound);
  }
}

void SharedModel::KeepMoments(SharedMoments::Part copy) const {
  for (const SharedMoments* moments : normalizers()) {
    if (moments->features() > 0) moments->Set(copy, moments->Sum());
  }
}

}  // namespace hogpen
