// Architectures to hold engines to.
#ifndef HOGPEN_TESTS_ENGINES_MODELS_H_
#define HOGPEN_TESTS_ENGINES_MODELS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "models/graph/architecture.h"

namespace hogpen {

// Any kind of layer in any place where it fits, with sizes that fill no vector evenly.
Architecture RandomArchitecture(uint64_t seed);

Architecture ActorCritic(const InputSpec& input, const std::vector<LayerSpec>& body, int policy,
                         int free, bool value_network);
Architecture SmallConv();
Architecture Atari();
// Cheap, and with a layer of every kind.
Architecture Tiny();

// The random architectures, small_conv, atari, and shapes that take a path of their own somewhere.
std::vector<Architecture> AllArchitectures();

// As BackpropLoss's label "choices".
inline constexpr int32_t kLargestOutput = -1;

std::string Describe(const Architecture& architecture);

}  // namespace hogpen

#endif  // HOGPEN_TESTS_ENGINES_MODELS_H_
