#include "models/interface/described_input.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "common/error.h"
#include "common/suggestion.h"

namespace hogpen {
namespace {

// A module may leave out sizes of 1, and may take anything as a vector.
bool Serves(Shape given, Shape wanted) {
  if (wanted == Shape{ElementCount(given)}) return true;
  std::erase(given, 1);
  std::erase(wanted, 1);
  return given == wanted;
}

std::string Offer(const InputSpec& input) {
  std::vector<std::string> parts;
  parts.reserve(input.parts.size());
  for (const InputPart& part : input.parts) {
    parts.push_back(Quoted(part.name) + " of " + ToString(part.shape));
  }
  return parts.empty()
             ? ToString(input.shape)
             : fmt::format("{}, joined from {}", ToString(input.shape), fmt::join(parts, ", "));
}

}  // namespace

int ReadJsonSize(const nlohmann::json& number, int least) {
  if (!number.is_number_integer() || number < least || number > (1 << 30)) {
    throw UsageError(kDamagedDescription);
  }
  return number;
}

Shape ReadJsonShape(const nlohmann::json& sizes, int least) {
  if (!sizes.is_array()) throw UsageError(kDamagedDescription);
  Shape shape;
  for (const nlohmann::json& size : sizes) shape.push_back(ReadJsonSize(size, least));
  return shape;
}

int WholeInput(Graph& graph, const Shape& shape) {
  if (Serves(graph.input().shape, shape)) return graph.Reshape(0, shape);
  const int64_t visible = ElementCount(graph.input().shape) - graph.input().privileged();
  if (graph.input().privileged() > 0 && ElementCount(shape) == visible)
    return graph.Reshape(graph.Slice(graph.Flatten(0), 0, visible), shape);
  throw UsageError(fmt::format(
      "it was exported for an input of shape {}, but the task's is {}; export a module for that",
      ToString(shape), Offer(graph.input())));
}

int InputOfKey(Graph& graph, const std::string& key, const Shape& shape) {
  int64_t start = 0;
  for (const InputPart& part : graph.input().parts) {
    const int64_t size = ElementCount(part.shape);
    if (part.name == key && Serves(part.shape, shape)) {
      return graph.Reshape(graph.Slice(graph.Flatten(0), start, size), shape);
    }
    start += size;
  }
  throw UsageError(fmt::format(
      "it was exported for an input {} of shape {}, but the task's is {}; export a module for that",
      Quoted(key), ToString(shape), Offer(graph.input())));
}

}  // namespace hogpen
