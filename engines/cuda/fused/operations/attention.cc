// The operations that attention is made of.
#include "common/error.h"
#include "engines/cuda/fused/schedule.h"

namespace hogpen::fused {

Value& ScheduleSoftmax(Schedule& /*schedule*/, const Node& /*node*/) {
  throw UsageError("on a GPU the fused engine has no softmax; use engine=torch");
}

Value& ScheduleMatmul(Schedule& /*schedule*/, const Node& /*node*/) {
  throw UsageError("on a GPU the fused engine has no matmul; use engine=torch");
}

}  // namespace hogpen::fused
