// A graph whose last node gives the outputs that a task needs.
#ifndef HOGPEN_MODELS_GRAPH_ARCHITECTURE_H_
#define HOGPEN_MODELS_GRAPH_ARCHITECTURE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "models/graph/graph.h"
#include "models/graph/layers.h"

namespace hogpen {

// Parameters that the optimizer treats alike, from one of the graph's up to the next group's first.
struct ParameterGroup {
  static constexpr int kMost = 4;

  std::string name;
  int first = 0;
  int every = 1;  // It steps at one update in so many.
  bool decays = true;
};

class Architecture {
 public:
  // The encoders, then `body`, then the heads as one linear layer. With `value_network`, the
  // value's head follows a second set of those instead. Throws UsageError, naming the layer, if the
  // sizes do not fit together.
  Architecture(InputSpec input, std::span<const LayerSpec> body, std::vector<Head> heads,
               bool value_network = false, const EncoderLayers& encoders = {});
  // The last node is a vector of all the heads' outputs, or of all but a free one's.
  Architecture(Graph graph, std::vector<Head> heads, bool value_network = false);

  const Graph& graph() const { return graph_; }
  const InputSpec& input() const { return graph_.input(); }
  const std::vector<Head>& heads() const { return heads_; }
  bool value_network() const { return value_network_; }
  int head_outputs() const { return head_outputs_; }
  // Of a predictor, for each row: those of the heads, and then the next state.
  int outputs() const { return head_outputs_ + static_cast<int>(input().state); }
  int64_t flat_size() const { return graph_.flat_size(); }

  // What a trainer runs: this, or else a graph over the same parameters that takes whole steps.
  const Architecture& training() const { return training_ ? *training_ : *this; }
  void set_training(Architecture training) {
    training_ = std::make_shared<const Architecture>(std::move(training));
  }

  // With a user's reward: the graph that it follows from, over the same parameters.
  const Architecture& rewarding() const { return rewarding_ ? *rewarding_ : *this; }
  void set_rewarding(Architecture rewarding) {
    rewarding_ = std::make_shared<const Architecture>(std::move(rewarding));
  }

  const std::vector<ParameterGroup>& groups() const { return groups_; }
  void set_groups(std::vector<ParameterGroup> groups) { groups_ = std::move(groups); }

  // The node that keeps the `fused` engine from running the model, or null.
  const Node* foreign() const;
  const Script* script() const { return foreign() != nullptr ? foreign()->script.get() : nullptr; }

  // JSON that the task adds to the model's description. Empty if it has nothing to add.
  const std::string& interface() const { return interface_; }
  void set_interface(std::string json) { interface_ = std::move(json); }

  std::vector<NamedTensor> Tensors() const;
  int64_t ParameterCount() const;  // Of those that are trained.
  // Floats that one row produces on its way through the graph.
  int64_t ActivationCount() const;

 private:
  void Finish(std::vector<int> results);

  Graph graph_;
  std::vector<Head> heads_;
  bool value_network_;
  int head_outputs_ = 0;
  std::vector<ParameterGroup> groups_ = {{"model"}};
  std::string interface_;
  std::shared_ptr<const Architecture> training_;
  std::shared_ptr<const Architecture> rewarding_;
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_ARCHITECTURE_H_
