#include "models/graph/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <utility>

#include "common/error.h"
#include "common/process/shared_memory.h"

namespace hogpen {
namespace {

constexpr int64_t kFloatsPerLine = kCacheLine / sizeof(float);
// Keeps every index into one tensor or one row within 32 bits.
constexpr double kMaxElements = 1 << 30;
constexpr size_t kMaxAxes = 8;

#define HOGPEN_ROW(enumerator, name, family) &Infer##family,
constexpr std::array kRules = {HOGPEN_OPERATIONS(HOGPEN_ROW)};
#undef HOGPEN_ROW

void CheckSize(const Shape& shape, int64_t least) {
  RequireFit(shape.size() <= kMaxAxes &&
             std::ranges::all_of(shape, [&](int64_t size) { return size >= least; }));
  const auto times = [](double count, int64_t size) {
    return count * static_cast<double>(std::max<int64_t>(size, 1));
  };
  if (std::accumulate(shape.begin(), shape.end(), 1.0, times) > kMaxElements) {
    throw UsageError(fmt::format("it needs a {} tensor; the limit is {:.0f} values",
                                 ToString(shape), kMaxElements));
  }
}

}  // namespace

std::vector<NamedTensor> Parameter::Named() const {
  std::vector<NamedTensor> named;
  TensorSlot view = slot;
  for (const Part& part : parts) {
    if (parts.size() > 1) {
      view.shape[0] = part.rows;
      view.size = ElementCount(view.shape);
    }
    named.push_back({part.name, view});
    view.offset += view.size;
  }
  for (const std::string& alias : aliases) named.push_back({alias, slot});
  return named;
}

Graph::Graph(InputSpec input, bool learned) : input_(std::move(input)) {
  input_.state = 0;
  Add({.operation = Operation::kInput, .settings = {{"shape", input_.shape}}});
  nodes_[0].learned = learned;
}

int Graph::Add(Node node) {
  RequireFit((node.operation == Operation::kInput) == nodes_.empty());
  Operands operands;
  node.learned = false;
  for (const int input : node.inputs) {
    RequireFit(input >= 0 && input < std::ssize(nodes_));
    operands.inputs.push_back(shape(input));
    node.learned = node.learned || nodes_[input].learned;
  }
  for (const int tensor : node.tensors) {
    // A kernel would overwrite one gradient of a tensor with its other.
    RequireFit(tensor >= 0 && tensor < std::ssize(parameters_) &&
               (node.script != nullptr || std::ranges::count(node.tensors, tensor) == 1));
    operands.tensors.push_back(parameters_[tensor].slot.shape);
    node.learned = node.learned || !parameters_[tensor].slot.constant;
  }
  kRules.at(static_cast<size_t>(node.operation))(operands, node);
  CheckSize(node.shape, 1);
  node.state_offset = input_.state;
  input_.state += node.state;
  CheckSize({input_.state}, 0);
  nodes_.push_back(std::move(node));
  return last();
}

int Graph::Place(Parameter parameter) {
  TensorSlot& slot = parameter.slot;
  CheckSize(slot.shape, 0);
  slot.size = ElementCount(slot.shape);
  slot.offset = flat_size_;
  if (parameter.parts.size() > 1) {
    int64_t rows = 0;
    for (const Parameter::Part& part : parameter.parts) rows += part.rows;
    RequireFit(!slot.shape.empty() && rows == slot.shape[0]);
  }
  RequireFit(!parameter.parts.empty() ||
             (slot.constant && std::ssize(parameter.values) == slot.size));
  flat_size_ += (slot.size + kFloatsPerLine - 1) / kFloatsPerLine * kFloatsPerLine;
  parameters_.push_back(std::move(parameter));
  return static_cast<int>(parameters_.size()) - 1;
}

int Graph::Share(Node node) {
  const auto same = std::ranges::find_if(nodes_, [&](const Node& other) {
    return node.operation == other.operation && node.inputs == other.inputs &&
           node.tensors == other.tensors && node.settings == other.settings &&
           node.program == other.program && node.script == other.script;
  });
  return same != nodes_.end() ? static_cast<int>(same - nodes_.begin()) : Add(std::move(node));
}

int Graph::Mirror(int parameter, int64_t shift) {
  TensorSlot slot = parameters_[parameter].slot;
  slot.offset += shift;
  slot.constant = true;
  parameters_.push_back({.slot = std::move(slot)});
  return static_cast<int>(parameters_.size()) - 1;
}

int Graph::Reshape(int node, const Shape& shape) {
  if (this->shape(node) == shape) return node;
  return Add({.operation = Operation::kReshape, .inputs = {node}, .settings = {{"shape", shape}}});
}

int Graph::Slice(int vector, int64_t start, int64_t size) {
  if (shape(vector) == Shape{size}) return vector;
  return Add({.operation = Operation::kSlice,
              .inputs = {vector},
              .settings = {{"axis", 0.0},
                           {"start", static_cast<double>(start)},
                           {"size", static_cast<double>(size)}}});
}

int Graph::Join(const std::vector<int>& vectors) {
  if (vectors.size() == 1) return vectors[0];
  return Add(
      {.operation = Operation::kConcatenate, .inputs = vectors, .settings = {{"axis", 0.0}}});
}

const Node* Graph::Find(Operation operation) const {
  const auto found = std::ranges::find(nodes_, operation, &Node::operation);
  return found == nodes_.end() ? nullptr : &*found;
}

}  // namespace hogpen
