// The operations that attention is made of.
#include "engines/torch/operation.h"

namespace hogpen {

BoundNode BindSoftmax(const Binding& /*binding*/) {
  return [](const Call& call) { return call.x().softmax(-1); };
}

BoundNode BindMatmul(const Binding& /*binding*/) {
  return [](const Call& call) { return call.x().matmul(call.inputs[1]); };
}

}  // namespace hogpen
