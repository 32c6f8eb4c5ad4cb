#include "models/graph/operations/node.h"

#include <cmath>

#include "common/error.h"

namespace hogpen {
namespace {

template <typename T>
const T& Setting(const Node& node, const std::string& name) {
  const auto found = node.settings.find(name);
  const T* const value = found == node.settings.end() ? nullptr : std::get_if<T>(&found->second);
  if (value == nullptr) throw UsageError("it lacks the setting " + name);
  return *value;
}

}  // namespace

double Node::Real(const std::string& name) const { return Setting<double>(*this, name); }

double Node::Real(const std::string& name, double fallback) const {
  return settings.contains(name) ? Real(name) : fallback;
}

int64_t Node::Int(const std::string& name) const {
  const double value = Real(name);
  RequireFit(std::abs(value) <= (1 << 30) && value == std::floor(value));
  return static_cast<int64_t>(value);
}

const Shape& Node::Ints(const std::string& name) const { return Setting<Shape>(*this, name); }

void Operands::Count(size_t input_count, size_t least_tensors, size_t most_tensors) const {
  RequireFit(inputs.size() == input_count && tensors.size() >= least_tensors &&
             tensors.size() <= most_tensors);
}

void RequireFit(bool fit) {
  if (!fit) throw UsageError("its operands and settings do not fit together");
}

}  // namespace hogpen
