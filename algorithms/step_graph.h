// Builds the graph that is trained on a replayed step, from copies of a model's nodes.
//
// A row of its input has two of the model's observations, each padded to whole floats: before the
// step and after it. The action follows if it is continuous, and then the noise. If
// the model has dropout, one more draw is the key of the row's masks.
#ifndef HOGPEN_ALGORITHMS_STEP_GRAPH_H_
#define HOGPEN_ALGORITHMS_STEP_GRAPH_H_

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "engines/program.h"
#include "models/graph/graph.h"
#include "objectives/term.h"

namespace hogpen {

// Gives the index in another graph of each of one graph's parameters.
using TensorMap = std::function<int(int)>;

// The same nodes, up to `last` if that is given, without the parameters that none of them uses. The
// weights of an earlier run, as a model's file, have critics already.
Graph WithoutSpareTensors(const Graph& graph, std::optional<int> last = std::nullopt);

// Two observations, each padded to whole floats, and then so many floats.
InputSpec StepInput(const InputSpec& one, int64_t extra_floats);

class StepGraph {
 public:
  // Which weights a copy reads. Held ones are the online ones, but get no gradient from it.
  enum Source : uint8_t { kTrained, kHeld, kTarget };

  // One node of a copy gets `extra` joined to its input.
  struct Insertion {
    int node = -1;
    int extra = -1;
  };

  // `model` has all its parameters, and outlives this. Each row has `noise` normal draws.
  StepGraph(const Graph& model, Distribution policy, int noise);

  Graph& graph() { return graph_; }

  // Nodes of the graph.
  int observation() const { return observations_[0]; }
  int next_observation() const { return observations_[1]; }
  int Action() { return graph_.Slice(0, 2 * size_, policy_.continuous); }
  int Noise(int first, int count) {
    return graph_.Slice(0, (2 * size_) + policy_.continuous + first, count);
  }
  // The model's outputs or those of its node `last`, as it acts.
  int Apply(int observation, Source source, std::optional<int> last = std::nullopt) {
    return Copy(observation, last.value_or(model_.last()), Tensors(source), {-1, -1},
                model_.last());
  }
  int ApplyWithDropout(int observation, Source source, int last) {
    return Copy(observation, last, Tensors(source), {-1, -1}, 0);
  }
  // The model's nodes up to `last`, with other tensors. A node that is there already is shared.
  // Dropout is on after the node `drops_after`, with masks that no other copy has.
  int Copy(int observation, int last, const TensorMap& tensors, Insertion insertion,
           int drops_after);
  TensorMap Tensors(Source source);

  // For the loss: the values of a node, and the same noise.
  Term Read(int node);
  Term NoiseLabel(int first, int count) const;

  // A program with no formulas yet, whose model has these heads and is trained through this graph.
  Program Finish(std::vector<Head> heads);

 private:
  int Drop(int node, double rate);

  const Graph& model_;
  Distribution policy_;
  int noise_;
  Graph graph_;
  int64_t size_;  // Of an observation.
  std::array<int, 2> observations_{};
  std::map<std::pair<int, Source>, int> mirrors_;
  std::vector<StateCopy> states_;
  std::vector<int> read_;      // Nodes, which are the graph's outputs end to end.
  std::map<int, int> firsts_;  // Of each of those, among the outputs.
  int outputs_ = 0;
  int mask_key_ = -1;  // A node, once one has needed it.
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_STEP_GRAPH_H_
