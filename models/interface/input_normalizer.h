// Standardises a model's inputs by statistics that it holds still. One thread uses it at a time.
#ifndef HOGPEN_MODELS_INTERFACE_INPUT_NORMALIZER_H_
#define HOGPEN_MODELS_INTERFACE_INPUT_NORMALIZER_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "models/interface/input_spec.h"
#include "objectives/moments.h"

namespace hogpen {

// The means and then the factors. Before the first sample nothing is known of the units, so while a
// run trains, each value that is `counted` (ObservationEncoder::Counted) is 0 until then.
std::vector<float> NormalizerOf(const Moments& moments, std::span<const int32_t> counted = {});

class InputNormalizer {
 public:
  explicit InputNormalizer(const InputSpec& input)
      : runs_(input.Runs()), row_bytes_(input.observation_bytes()) {}

  void Freeze(const Moments& moments, std::span<const int32_t> counted = {});
  // To observations end to end. Does nothing after statistics of no features.
  void Apply(std::span<std::byte> rows) const;

  const std::vector<float>& values() const { return values_; }  // As NormalizerOf gives them.
  bool clips() const { return clips_; }
  float mean(size_t feature) const { return values_[feature]; }
  float factor(size_t feature) const { return values_[(values_.size() / 2) + feature]; }

 private:
  std::vector<InputRun> runs_;
  int64_t row_bytes_;
  std::vector<float> values_;
  bool clips_ = false;
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_INTERFACE_INPUT_NORMALIZER_H_
