// The `backprop` task: act once, then take a smooth-L1 backward step, on synthetic input.
//
// One step draws a uniform state and a uniform batch, takes the greedy action for the state, and
// runs the batch forward and backward: the loss is between each row's largest output and a fresh
// standard-normal target. The weights are read afresh each time, whether or not anything updates
// them.
#ifndef HOGPEN_ACTORS_TASKS_BACKPROP_H_
#define HOGPEN_ACTORS_TASKS_BACKPROP_H_

#include <memory>

#include "actors/tasks/task.h"
#include "common/config/config.h"

namespace hogpen {

// The smooth-L1 loss between an output and the label "target". The label "choices" says which, or
// with -1 asks for the largest.
Formula BackpropLoss(int outputs);

std::unique_ptr<Task> MakeBackpropTask(const Config& config);

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TASKS_BACKPROP_H_
