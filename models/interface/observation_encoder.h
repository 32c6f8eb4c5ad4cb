// From an environment's observations to the rows that a model is fed.
//
// One Box keeps its type and becomes a vector, or an image with channels first. Anything else
// becomes one vector, as gymnasium.spaces.flatten makes it: Discrete values are one-hot. It is
// stored as floats, but for the bytes of images.
#ifndef HOGPEN_MODELS_INTERFACE_OBSERVATION_ENCODER_H_
#define HOGPEN_MODELS_INTERFACE_OBSERVATION_ENCODER_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/spaces/space.h"
#include "common/spaces/table.h"
#include "models/interface/encoded_run.h"
#include "models/interface/input_spec.h"

namespace hogpen {

// Any thread may call anything.
class ObservationEncoder {
 public:
  // With `skips_mask`, the model does not see an "action_mask" entry, unless there is no other.
  // With `floats`, rows are scaled float32, as a normaliser needs them. Only an image of bytes that
  // is Leaf::raw, beside other parts, then stays as it is.
  ObservationEncoder(const Space& space, bool skips_mask, bool floats);

  const InputSpec& input() const { return input_; }
  // The leaves that the model sees, by their place in the space.
  const std::vector<int>& Seen() const { return seen_; }
  // All that Encode does to a row.
  const std::vector<EncodedRun>& runs() const { return runs_; }
  // How each of the seen leaves lies in a row, as JSON, for a worker that encodes Boxes on a GPU.
  std::string Places() const;
  // For each of the model's inputs, its place among the floats of a row if a normaliser keeps
  // statistics of it, and else -1.
  std::vector<int32_t> Counted() const;

  // Fills `rows` from as many of the table's, from `first` on. They must lie within their space.
  void Encode(const Table& observations, int64_t first, std::span<std::byte> rows) const;

 private:
  struct Part {
    Leaf leaf;
    int column = 0;
    int64_t size = 0;  // Of what it becomes.
  };

  void DescribeParts(bool floats, bool one_box);
  void PlanRuns();

  std::vector<Part> parts_;
  std::vector<EncodedRun> runs_;
  std::vector<int> seen_;
  InputSpec input_;
  bool converts_;  // Whether rows are anything but one Box, with its own type and scale.
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_INTERFACE_OBSERVATION_ENCODER_H_
