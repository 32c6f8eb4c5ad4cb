// Hindsight experience replay (Andrychowicz et al., 2017), as an environment and a replay share it.
//
// With each step come a few of its episode's steps so far, judged as if the goal had been the one
// that this step achieved. So the replay has all that it needs when it draws, on a GPU too.
#ifndef HOGPEN_COMMON_RELABEL_H_
#define HOGPEN_COMMON_RELABEL_H_

#include <cstdint>

namespace hogpen {

// envs/gym/worker/hindsight.py writes these.
struct Relabel {
  static constexpr int kPerStep = 16;
  // Of the draws from a replay: four in five, as in the paper.
  static constexpr float kShare = 0.8F;

  float reward = 0;
  uint16_t back = 0;  // Steps before the one that achieved the goal.
  bool terminated = false;
  uint8_t unused = 0;
};

inline constexpr int64_t kRelabelBytes = Relabel::kPerStep * int64_t{sizeof(Relabel)};

// Where the two goals lie in a model's input, in bytes. Without hindsight they have none.
struct GoalPlaces {
  // Of a step's Relabels and the goal that it achieved.
  int64_t hindsight_bytes() const { return bytes > 0 ? kRelabelBytes + bytes : 0; }

  int64_t achieved = 0;
  int64_t desired = 0;
  int64_t bytes = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_RELABEL_H_
