#include "models/files/state_dict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "common/error.h"
#include "common/suggestion.h"

namespace hogpen {
namespace {

bool Finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

// A constant may be infinite, as in an attention mask.
void CheckFits(const std::string& name, const StoredTensor& tensor, const TensorSlot& slot) {
  if (tensor.shape != slot.shape) {
    throw UsageError(fmt::format("its {} is {}, but the model's is {}", name,
                                 ToString(tensor.shape), ToString(slot.shape)));
  }
  if (!slot.constant && !Finite(tensor.values)) {
    throw UsageError(fmt::format("its {} is not finite", name));
  }
}

std::string FirstFew(const std::vector<std::string>& names) {
  constexpr size_t kShown = 4;
  const std::span shown(names.data(), std::min(names.size(), kShown));
  return fmt::format(
      "{}{}", fmt::join(shown, ", "),
      names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : "");
}

}  // namespace

void StoreTensors(const Architecture& architecture, std::span<const float> flat,
                  const std::string& prefix, TensorFile& file) {
  for (const auto& [name, slot] : architecture.Tensors()) {
    const std::span<const float> values = flat.subspan(slot.offset, slot.size);
    // The copy is checked, since actors may be writing the original.
    StoredTensor tensor{slot.shape, {values.begin(), values.end()}};
    if (!slot.constant && !Finite(tensor.values)) {
      throw RunError(fmt::format(
          "the weights were not saved, as {}{} is not finite; lower learn.learning_rate", prefix,
          name));
    }
    file.tensors[prefix + name] = std::move(tensor);
  }
}

TensorFile SelectTensors(const Architecture& architecture, const TensorFile& file,
                         bool head_optional) {
  const auto stored = [&](const NamedTensor& tensor) { return file.tensors.contains(tensor.name); };
  std::vector<NamedTensor> tensors;
  std::vector<NamedTensor> head;
  for (const Parameter& parameter : architecture.graph().parameters()) {
    for (const NamedTensor& tensor : parameter.Named()) {
      if (parameter.role >= Parameter::kLogStd && !stored(tensor)) continue;
      (parameter.role == Parameter::kHead ? head : tensors).push_back(tensor);
    }
  }
  if (!head_optional || std::ranges::any_of(head, stored)) {
    tensors.insert(tensors.end(), head.begin(), head.end());
  }

  TensorFile selected;
  std::vector<std::string> missing;
  bool lacks_body = false;
  for (const NamedTensor& tensor : tensors) {
    // Writers keep only one of the names of a tied tensor.
    const auto tied = [&](const NamedTensor& other) {
      return other.slot.offset == tensor.slot.offset && other.slot.size > 0 && stored(other);
    };
    if (stored(tensor)) {
      CheckFits(tensor.name, file.tensors.at(tensor.name), tensor.slot);
      selected.tensors[tensor.name] = file.tensors.at(tensor.name);
    } else if (std::ranges::none_of(tensors, tied)) {
      missing.push_back(Quoted(tensor.name));
      lacks_body |= std::ranges::count(head, tensor.name, &NamedTensor::name) == 0;
    }
  }
  if (missing.empty()) return selected;
  std::vector<std::string> unused;
  for (const auto& [name, tensor] : file.tensors) {
    // A name with a slash, such as a normaliser's, is no layer's.
    if (!selected.tensors.contains(name) && name.find('/') == std::string::npos)
      unused.push_back(Quoted(name));
  }
  if (!lacks_body && std::ranges::any_of(head, stored)) {
    throw UsageError(
        fmt::format("it lacks {}, which the model needs; its heads are those of another algorithm, "
                    "so set learn.algorithm to the one that trained it",
                    FirstFew(missing)));
  }
  throw UsageError(fmt::format("it lacks {}, which the model needs{}", FirstFew(missing),
                               unused.empty() ? "" : "; instead it has " + FirstFew(unused)));
}

void RestoreTensors(const Architecture& architecture, const TensorFile& file,
                    const std::string& prefix, std::span<float> flat) {
  const std::vector<NamedTensor> tensors = architecture.Tensors();
  for (const auto& [name, slot] : tensors) {
    const auto found = file.tensors.find(prefix + name);
    if (found == file.tensors.end()) {
      throw UsageError(fmt::format("it has no tensor {}{}, which the model needs", prefix, name));
    }
    CheckFits(prefix + name, found->second, slot);
  }
  for (const auto& [name, slot] : tensors) {
    std::ranges::copy(file.tensors.at(prefix + name).values, flat.begin() + slot.offset);
  }
}

}  // namespace hogpen
