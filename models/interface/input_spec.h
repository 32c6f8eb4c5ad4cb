// What a model is fed, and how a row of it lies in an input buffer.
//
// A row holds the observation. For a recurrent model floats follow: 0 at the start of an episode
// and else 1, and then the state that the model had.
#ifndef HOGPEN_MODELS_INTERFACE_INPUT_SPEC_H_
#define HOGPEN_MODELS_INTERFACE_INPUT_SPEC_H_

#include <cstdint>
#include <string>
#include <vector>

#include "common/config/model_settings.h"
#include "common/spaces/shape.h"

namespace hogpen {

// A leaf of a Dict or Tuple. One of bytes is padded to whole floats.
struct InputPart {
  std::string name;
  Shape shape;
  InputType type = InputType::kFloat32;
  float scale = 1.0F;
  bool image = false;
  bool critic_only = false;

  int64_t bytes() const;
};

// Consecutive values of an observation that are stored alike.
struct InputRun {
  int64_t offset = 0;  // In bytes.
  int64_t size = 0;
  InputType type = InputType::kFloat32;
  float scale = 1.0F;
};

// The model sees each value times its scale, as {features} or {channels, height, width}.
struct InputSpec {
  Shape shape;
  InputType type = InputType::kFloat32;
  float scale = 1.0F;
  // Those of a Dict or Tuple, end to end. If there are several, each has its own type and scale.
  std::vector<InputPart> parts;
  int64_t state = 0;   // Floats that the model carries from one step to the next.
  bool table = false;  // Whether it has an image's shape and is none.

  // Whether neither it nor any part of it is an image.
  bool IsVector() const;
  // Whether a row is just `shape` values of `type`.
  bool uniform() const;
  // Values of the parts that only a critic sees, which come last.
  int64_t privileged() const;
  std::vector<InputRun> Runs() const;
  int64_t observation_bytes() const;
  int64_t flag_offset() const { return (observation_bytes() + 3) / 4 * 4; }
  int64_t row_bytes() const {
    return state == 0 ? observation_bytes() : flag_offset() + (4 * (1 + state));
  }
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_INTERFACE_INPUT_SPEC_H_
