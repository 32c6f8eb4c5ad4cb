// The floating-point operations that a model takes for one row.
#ifndef HOGPEN_MODELS_GRAPH_ARITHMETIC_H_
#define HOGPEN_MODELS_GRAPH_ARITHMETIC_H_

#include "models/graph/architecture.h"

namespace hogpen {

// Only matrix products and convolutions count.
struct Arithmetic {
  explicit Arithmetic(const Architecture& architecture);

  double predicting = 0;
  double training = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_ARITHMETIC_H_
