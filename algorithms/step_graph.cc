#include "algorithms/step_graph.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engines/replay/draw_view.h"

namespace hogpen {

InputSpec StepInput(const InputSpec& one, int64_t extra_floats) {
  const std::vector<InputPart> parts =
      one.parts.size() > 1 ? one.parts : std::vector{InputPart{"", one.shape, one.type, one.scale}};
  InputSpec input{.shape = {(2 * ElementCount(one.shape)) + extra_floats}, .parts = parts};
  input.parts.insert(input.parts.end(), parts.begin(), parts.end());
  if (extra_floats > 0) input.parts.push_back({.shape = {extra_floats}});
  return input;
}

Graph WithoutSpareTensors(const Graph& graph, std::optional<int> last) {
  Graph copy(graph.input());
  std::vector<int> places(graph.parameters().size(), -1);
  for (Node node : std::span(graph.nodes()).subspan(1, last.value_or(graph.last()))) {
    for (int& tensor : node.tensors) {
      if (places[tensor] < 0) places[tensor] = copy.Place(graph.parameters()[tensor]);
      tensor = places[tensor];
    }
    copy.Add(std::move(node));
  }
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i] < 0 && graph.parameters()[i].kept) copy.Place(graph.parameters()[i]);
  }
  return copy;
}

StepGraph::StepGraph(const Graph& model, Distribution policy, int noise)
    : model_(model),
      policy_(std::move(policy)),
      noise_(noise + (model.Find(Operation::kDropout) != nullptr ? 1 : 0)),
      graph_(StepInput(model.input(), policy_.continuous + noise_)),
      size_(ElementCount(model.input().shape)) {
  for (const Parameter& parameter : model.parameters()) graph_.Place(parameter);
  for (const int i : {0, 1})
    observations_.at(i) = graph_.Reshape(graph_.Slice(0, i * size_, size_), model.input().shape);
}

int StepGraph::Copy(int observation, int last, const TensorMap& tensors, Insertion insertion,
                    int drops_after) {
  std::vector<int> places = {observation};
  for (int index = 1; index <= last; ++index) {
    const Node& original = model_.nodes()[index];
    Node node = original;
    for (int& source : node.inputs) source = places[source];
    if (node.operation == Operation::kDropout) {
      const int input = graph_.Reshape(node.inputs[0], node.shape);
      places.push_back(index > drops_after ? Drop(input, node.Real("rate")) : input);
      continue;
    }
    for (int& tensor : node.tensors) tensor = tensors(tensor);
    if (index == insertion.node) node.inputs[0] = graph_.Join({node.inputs[0], insertion.extra});
    if (original.state > 0 && observation != next_observation())
      node.settings["restart"] = double{kAfterLeadIn};
    const int known = graph_.last();
    places.push_back(graph_.Share(std::move(node)));
    if (places.back() <= known || original.state == 0) continue;
    states_.push_back({static_cast<int32_t>(graph_.nodes().back().state_offset),
                       static_cast<int32_t>(original.state_offset),
                       static_cast<int32_t>(original.state), observation == next_observation()});
  }
  return places.back();
}

int StepGraph::Drop(int node, double rate) {
  if (mask_key_ < 0) mask_key_ = Noise(noise_ - 1, 1);
  const int mask = graph_.Add({.operation = Operation::kRandomMask,
                               .inputs = {mask_key_},
                               .settings = {{"shape", graph_.shape(node)},
                                            {"rate", rate},
                                            {"stream", static_cast<double>(graph_.last())}}});
  return graph_.Add({Operation::kMultiply, {node, mask}});
}

TensorMap StepGraph::Tensors(Source source) {
  return [this, source](int tensor) {
    if (source == kTrained || model_.parameters()[tensor].slot.constant) return tensor;
    const auto [mirror, is_new] = mirrors_.try_emplace({tensor, source});
    // A SharedModel's target weights follow its online ones.
    if (is_new) mirror->second = graph_.Mirror(tensor, source == kTarget ? model_.flat_size() : 0);
    return mirror->second;
  };
}

Term StepGraph::Read(int node) {
  const auto size = static_cast<int>(graph_.shape(node)[0]);
  const auto [first, is_new] = firsts_.try_emplace(node, outputs_);
  if (is_new) {
    read_.push_back(node);
    outputs_ += size;
  }
  const Term values = Term::Outputs(first->second, size);
  return graph_.nodes()[node].learned ? values : Detach(values);
}

Term StepGraph::NoiseLabel(int first, int count) const {
  return Term::Label({"noise", ColumnType::kFloat32, noise_}, Places{first, count});
}

Program StepGraph::Finish(std::vector<Head> heads) {
  graph_.Join(read_);
  Program program{
      .model = {model_, std::move(heads)}, .policy = policy_, .noise = noise_, .states = states_};
  program.model.set_training({graph_, {{.outputs = outputs_}}});
  return program;
}

}  // namespace hogpen
