#include "models/interface/input_normalizer.h"

#include "objectives/scaling.h"

namespace hogpen {

std::vector<float> NormalizerOf(const Moments& moments, std::span<const int32_t> counted) {
  std::vector<float> values(moments.means.begin(), moments.means.end());
  for (int64_t i = 0; i < moments.features(); ++i) {
    const bool unknown = moments.count == 0 && !counted.empty() && counted[i] >= 0;
    values.push_back(unknown ? 0 : ObservationFactor(moments.Unit(i), moments.clips));
  }
  return values;
}

void InputNormalizer::Freeze(const Moments& moments, std::span<const int32_t> counted) {
  values_ = NormalizerOf(moments, counted);
  clips_ = moments.clips;
}

void InputNormalizer::Apply(std::span<std::byte> rows) const {
  if (values_.empty()) return;
  for (std::byte* row = rows.data(); row < rows.data() + rows.size(); row += row_bytes_) {
    const float* means = values_.data();
    const float* factors = means + (values_.size() / 2);
    for (const InputRun& run : runs_) {
      auto* const values = reinterpret_cast<float*>(row + run.offset);
      const int64_t floats = run.type == InputType::kFloat32 ? run.size : 0;
      for (int64_t i = 0; i < floats; ++i)
        values[i] = Standardized(values[i], means[i], factors[i], clips_);
      means += run.size;
      factors += run.size;
    }
  }
}

}  // namespace hogpen
