// Orthogonal initial weights (Saxe et al., 2014), with the gains that PPO's implementations use.
#ifndef HOGPEN_MODELS_GRAPH_ORTHOGONAL_H_
#define HOGPEN_MODELS_GRAPH_ORTHOGONAL_H_

#include <cstdint>

#include "models/shared/shared_model.h"

namespace hogpen {

// Draws the online weights of every conv, linear and recurrent layer anew, and sets their biases to
// zero. The gain is the square root of 2, but 0.01 for a policy's head and 1 for any other head or
// a cell.
void InitializeOrthogonally(const SharedModel& model, uint64_t seed);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_ORTHOGONAL_H_
