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

Value& ScheduleRandomMask(Schedule& /*schedule*/, const Node& /*node*/) {
  throw UsageError("the fused engine trains with dropout only on a CPU; use engine=torch");
}

Value& ScheduleCell(Schedule& /*schedule*/, const Node& /*node*/) {
  throw UsageError("the fused engine runs a module's own cell only on a CPU; use engine=torch");
}

}  // namespace hogpen::fused
