// The state that a recurrent model has for each of several environments.
//
// It goes to the model in the rows of its input and comes back in those of its outputs, so no
// layout knows of it. For a model without state, all of this does nothing.
#ifndef HOGPEN_MODELS_INTERFACE_RECURRENT_STATE_H_
#define HOGPEN_MODELS_INTERFACE_RECURRENT_STATE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "models/graph/architecture.h"

namespace hogpen {

// One thread uses it at a time. Every environment starts as after Reset.
class RecurrentState {
 public:
  RecurrentState(const Architecture& architecture, int envs);

  // Has `encode` write the observations of the environments from `first` on, end to end, and makes
  // whole `rows` of them.
  template <typename Encode>
  void Fill(std::span<std::byte> rows, int first, const Encode& encode) {
    if (size_ == 0) return encode(rows);
    const size_t count = rows.size() / row_bytes_;
    encode(std::span(observations_).first(count * observation_bytes_));
    Assemble(rows, first);
  }

  // Takes the next state from one row of a predictor's outputs.
  void Advance(int env, const float* outputs);

  // For the start of an episode.
  void Reset(int env);
  void ResetAll();

 private:
  void Assemble(std::span<std::byte> rows, int first) const;

  int64_t size_;
  int64_t head_outputs_;
  int64_t observation_bytes_;
  int64_t flag_offset_;
  int64_t row_bytes_;
  std::vector<std::byte> observations_;
  std::vector<float> values_;  // The flag and the state of each, as a row has them.
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_INTERFACE_RECURRENT_STATE_H_
