// How the graph of a replayed step gets its recurrent states.
#ifndef HOGPEN_ENGINES_REPLAY_STATE_COPY_H_
#define HOGPEN_ENGINES_REPLAY_STATE_COPY_H_

#include <cstdint>

namespace hogpen {

// Floats of the state that the model had when it acted, for one cell of that graph.
struct StateCopy {
  int32_t to = 0;
  int32_t from = 0;
  int32_t size = 0;
  bool next = false;  // Whether the cell starts at the next observation, and not at the step's own.
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_REPLAY_STATE_COPY_H_
