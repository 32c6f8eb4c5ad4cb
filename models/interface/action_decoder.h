// From what a policy draws to an action that the environment's space contains.
//
// A choice counts from its leaf's start. A Box entry is scaled and clipped to its bounds.
#ifndef HOGPEN_MODELS_INTERFACE_ACTION_DECODER_H_
#define HOGPEN_MODELS_INTERFACE_ACTION_DECODER_H_

#include <cstdint>
#include <vector>

#include "common/spaces/space.h"
#include "common/spaces/table.h"
#include "objectives/distribution.h"

namespace hogpen {

// Any thread may call anything.
class ActionDecoder {
 public:
  // Throws UsageError if a Distribution cannot describe the space.
  ActionDecoder(const Space& space, bool masked, bool squashed = false, bool stochastic = true);

  const Distribution& distribution() const { return distribution_; }

  // Writes one row of `actions`, which has the space's columns.
  void Decode(const int32_t* choices, const float* sample, const Table& actions, int64_t row) const;
  // The other way, for an action that the space contains.
  void Encode(const Table& actions, int64_t row, int32_t* choices, float* sample) const;

 private:
  Space space_;
  Distribution distribution_;
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_INTERFACE_ACTION_DECODER_H_
