// Builds the graph that is trained on a replayed step, from copies of a model's nodes.
//
// A row of its input has two of the model's, each padded to whole floats: before the step and after
// it. Any extra floats follow.
#ifndef HOGPEN_MODELS_STEP_GRAPH_H_
#define HOGPEN_MODELS_STEP_GRAPH_H_

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "models/architecture.h"

namespace hogpen {

// Gives the index in another graph of each of one graph's parameters.
using TensorMap = std::function<int(int)>;

// One node of a copy gets `extra` joined to its input.
struct Insertion {
  int node = -1;
  int extra = -1;
};

// Copies the nodes of `from` up to `last`, with `input` as their observation. Returns the last one.
int AppendCopy(Graph& to, int input, const Graph& from, int last, const TensorMap& tensors,
               Insertion insertion = {});

// The same nodes, without the parameters that none of them uses.
Graph WithoutSpareTensors(const Graph& graph);

class StepGraph {
 public:
  // Which weights a copy reads. Held ones are the online ones, but get no gradient from it.
  enum Source : uint8_t { kTrained, kHeld, kTarget };

  // `model` has all its parameters, and outlives this. Throws UsageError if it has a state.
  StepGraph(const Graph& model, int64_t extra_floats);

  Graph& graph() { return graph_; }
  int observation() const { return observations_[0]; }
  int next_observation() const { return observations_[1]; }
  int Extra(int64_t first, int64_t size);

  TensorMap Tensors(Source source);
  // Returns the node of the model's outputs.
  int Apply(int observation, Source source);

  // The model with these heads, trained through a graph that gives `results`, joined.
  Architecture Finish(std::vector<Head> heads, const std::vector<int>& results);

 private:
  const Graph& model_;
  Graph graph_;
  int64_t size_;  // Of an observation.
  std::array<int, 2> observations_{};
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_STEP_GRAPH_H_
