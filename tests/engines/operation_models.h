// Small models at odd sizes, each of which has some operation where it takes a gradient.
#ifndef HOGPEN_TESTS_ENGINES_OPERATION_MODELS_H_
#define HOGPEN_TESTS_ENGINES_OPERATION_MODELS_H_

#include <vector>

#include "models/graph/architecture.h"

namespace hogpen {

// None for the input, or for a foreign operation, which tests/python has.
std::vector<Architecture> ModelsWith(Operation operation);

}  // namespace hogpen

#endif  // HOGPEN_TESTS_ENGINES_OPERATION_MODELS_H_
