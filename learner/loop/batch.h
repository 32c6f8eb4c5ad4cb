// One group's part in the batch that the loop fills and learns from, on the host or on a GPU.
#ifndef HOGPEN_LEARNER_LOOP_BATCH_H_
#define HOGPEN_LEARNER_LOOP_BATCH_H_

#include <cstdint>

#include "actors/collection/iteration.h"
#include "common/routine.h"
#include "engines/feeder.h"

namespace hogpen {

class Batch {
 public:
  Batch() = default;
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  virtual ~Batch() = default;

  // Null if the batch steps its environments itself, or the group has none.
  virtual Feeder* feeder() = 0;

  // Finds the next iteration, after one in which `taken` steps were collected.
  virtual Routine Begin(Iteration& iteration, int64_t taken) = 0;
  // After the iteration's steps have been fed. With overlap or on a GPU it only starts the updates.
  virtual Routine Learn(const Iteration& iteration) = 0;
  // Moves those on, without waiting. It is called at each step.
  virtual void Tend() = 0;
  // Waits for them.
  virtual Routine Finish() = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_BATCH_H_
