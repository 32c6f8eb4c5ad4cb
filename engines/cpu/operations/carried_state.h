// Floats of the model's state that a recurrent stage takes from each step to the next.
#ifndef HOGPEN_ENGINES_CPU_OPERATIONS_CARRIED_STATE_H_
#define HOGPEN_ENGINES_CPU_OPERATIONS_CARRIED_STATE_H_

#include <algorithm>
#include <cstdint>

#include "engines/cpu/stage.h"

namespace hogpen::cpu {

// A step is the `count` rows from `first` on. `results` has what every row has left for its next
// step, `result_stride` floats apart.
class CarriedState {
 public:
  // `width` floats, from `offset` on in the node's state.
  CarriedState(const StageSpec& spec, int64_t offset, int64_t width, int64_t result_stride)
      : sequences_(spec.sequences),
        offset_(spec.node.state_offset + offset),
        width_(width),
        state_stride_(spec.graph.input().state),
        result_stride_(result_stride),
        restart_(static_cast<float>(spec.node.Real("restart", 0))) {}

  // Gives the rows of a step what they start from: the last step's results, the stored state, or
  // zeros.
  void Start(int64_t first, int64_t count, const float* results, float* to, int64_t stride) const {
    for (int64_t i = 0; i < count; ++i, to += stride) {
      if (Restarts(first + i)) {
        std::fill_n(to, width_, 0.0F);
      } else if (first == 0) {
        std::copy_n(sequences_.state + (i * state_stride_) + offset_, width_, to);
      } else {
        std::copy_n(results + ((first - count + i) * result_stride_), width_, to);
      }
    }
  }

  // Makes the results of the last step the model's next state, if that is wanted.
  void Finish(int64_t rows, int64_t count, const float* results) const {
    for (int64_t i = 0; sequences_.next_state != nullptr && i < count; ++i) {
      std::copy_n(results + ((rows - count + i) * result_stride_), width_,
                  sequences_.next_state + (i * state_stride_) + offset_);
    }
  }

  // Clears the gradient of what a step started from, in the rows that start an episode.
  void CutGradient(int64_t first, int64_t count, float* gradient, int64_t stride) const {
    for (int64_t i = 0; i < count; ++i) {
      if (Restarts(first + i)) std::fill_n(gradient + (i * stride), width_, 0.0F);
    }
  }

 private:
  bool Restarts(int64_t row) const { return sequences_.goes_on[row] <= restart_; }

  Sequences sequences_;
  int64_t offset_;
  int64_t width_;
  int64_t state_stride_;
  int64_t result_stride_;
  float restart_;  // A row whose flag is at most this starts from zeros.
};

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_OPERATIONS_CARRIED_STATE_H_
