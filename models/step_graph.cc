#include "models/step_graph.h"

#include <utility>

#include "common/error.h"

namespace hogpen {
namespace {

InputSpec StepInput(const InputSpec& one, int64_t extra_floats) {
  const std::vector<InputPart> parts =
      one.parts.size() > 1 ? one.parts : std::vector{InputPart{"", one.shape, one.type, one.scale}};
  InputSpec input{.shape = {(2 * ElementCount(one.shape)) + extra_floats}, .parts = parts};
  input.parts.insert(input.parts.end(), parts.begin(), parts.end());
  if (extra_floats > 0) input.parts.push_back({.shape = {extra_floats}});
  return input;
}

}  // namespace

int AppendCopy(Graph& to, int input, const Graph& from, int last, const TensorMap& tensors,
               Insertion insertion) {
  std::vector<int> places = {input};
  for (int index = 1; index <= last; ++index) {
    Node node = from.nodes()[index];
    for (int& source : node.inputs) source = places[source];
    for (int& tensor : node.tensors) tensor = tensors(tensor);
    if (index == insertion.node) node.inputs[0] = to.Join({node.inputs[0], insertion.extra});
    places.push_back(to.Add(std::move(node)));
  }
  return places.back();
}

Graph WithoutSpareTensors(const Graph& graph) {
  Graph copy(graph.input());
  std::vector<int> places(graph.parameters().size(), -1);
  AppendCopy(copy, 0, graph, graph.last(), [&](int tensor) {
    if (places[tensor] < 0) places[tensor] = copy.Place(graph.parameters()[tensor]);
    return places[tensor];
  });
  return copy;
}

StepGraph::StepGraph(const Graph& model, int64_t extra_floats)
    : model_(model),
      graph_(StepInput(model.input(), extra_floats)),
      size_(ElementCount(model.input().shape)) {
  if (model.input().state > 0) {
    throw UsageError(
        "replay trains on single steps, so its model cannot have a recurrent state; use "
        "learn.algorithm=ppo, or stack frames");
  }
  for (const Parameter& parameter : model.parameters()) graph_.Place(parameter);
  for (const int i : {0, 1})
    observations_.at(i) = graph_.Reshape(graph_.Slice(0, i * size_, size_), model.input().shape);
}

int StepGraph::Extra(int64_t first, int64_t size) {
  return graph_.Slice(0, (2 * size_) + first, size);
}

TensorMap StepGraph::Tensors(Source source) {
  return [this, source](int tensor) {
    if (source == kTrained || model_.parameters()[tensor].slot.constant) return tensor;
    // A SharedModel's target weights follow its online ones.
    return graph_.Mirror(tensor, source == kTarget ? model_.flat_size() : 0);
  };
}

int StepGraph::Apply(int observation, Source source) {
  return AppendCopy(graph_, observation, model_, model_.last(), Tensors(source));
}

Architecture StepGraph::Finish(std::vector<Head> heads, const std::vector<int>& results) {
  const auto outputs = static_cast<int>(graph_.shape(graph_.Join(results))[0]);
  Architecture architecture(model_, std::move(heads));
  architecture.set_training({graph_, {{.outputs = outputs}}});
  return architecture;
}

}  // namespace hogpen
