#include "models/state_dict.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/error.h"

namespace hogpen {
namespace {

bool Finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace

void StoreTensors(const Architecture& architecture, std::span<const float> flat,
                  const std::string& prefix, TensorFile& file) {
  for (const auto& [name, slot] : architecture.Tensors()) {
    const std::span<const float> values = flat.subspan(slot.offset, slot.size);
    // The copy is checked, since actors may be writing the original.
    StoredTensor tensor{slot.shape, {values.begin(), values.end()}};
    if (!Finite(tensor.values)) {
      throw RunError(fmt::format(
          "the weights were not saved, as {}{} is not finite; lower learn.learning_rate", prefix,
          name));
    }
    file.tensors[prefix + name] = std::move(tensor);
  }
}

void RestoreTensors(const Architecture& architecture, const TensorFile& file,
                    const std::string& prefix, std::span<float> flat) {
  const std::vector<NamedTensor> tensors = architecture.Tensors();
  for (const auto& [name, slot] : tensors) {
    const auto found = file.tensors.find(prefix + name);
    if (found == file.tensors.end()) {
      throw UsageError(fmt::format("it has no tensor {}{}, which the model needs", prefix, name));
    }
    if (found->second.shape != slot.shape) {
      throw UsageError(fmt::format("its {}{} is {}, but the model's is {}", prefix, name,
                                   ToString(found->second.shape), ToString(slot.shape)));
    }
    if (!Finite(found->second.values)) {
      throw UsageError(fmt::format("its {}{} is not finite", prefix, name));
    }
  }
  for (const auto& [name, slot] : tensors) {
    std::ranges::copy(file.tensors.at(prefix + name).values, flat.begin() + slot.offset);
  }
}

}  // namespace hogpen
