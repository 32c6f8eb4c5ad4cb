// What a model computes: nodes in order, and the place of each tensor in the flat parameter buffer.
//
// Tensors have PyTorch's layouts and start on cache lines. The gaps between them hold zeros, in
// parameters and gradients alike, so an optimizer may treat the whole buffer as one vector.
#ifndef HOGPEN_MODELS_GRAPH_GRAPH_H_
#define HOGPEN_MODELS_GRAPH_GRAPH_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/graph/operations/node.h"
#include "models/interface/input_spec.h"

namespace hogpen {

// A range of the flat buffer, in floats.
struct TensorSlot {
  Shape shape;
  int64_t offset = 0;
  int64_t size = 0;
  bool constant = false;  // Not trained, so its gradient stays zero.
};

struct NamedTensor {
  std::string name;  // As in a PyTorch state dict: "0.weight", "policy.bias".
  TensorSlot slot;
};

// A tensor that nodes use.
struct Parameter {
  // Consecutive rows that are saved as a tensor of their own. An only part is the whole.
  struct Part {
    std::string name;
    int64_t rows = 0;
    std::optional<float> gain;  // Under orthogonal initialisation, which otherwise leaves it.
  };
  // A file of weights may lack those of the last two. kAdded is for an algorithm's own.
  enum Role : uint8_t { kBody, kHead, kLogStd, kAdded };

  std::vector<NamedTensor> Named() const;

  TensorSlot slot;
  std::vector<Part> parts;
  std::vector<std::string> aliases;  // The other names of a tied tensor.
  Role role = kBody;
  // It starts as `values`, or else as draws between -bound and bound, or else as `fill`.
  std::vector<float> values;  // Only of a constant that has no name.
  float bound = 0;
  float fill = 0;
  int copy_of = -1;   // Or as this parameter does, if a file gives only that one.
  bool kept = false;  // Even if no node of the model uses it.
};

class Graph {
 public:
  // Node 0 is the observation. In a graph within another it is `learned`, and so takes a gradient.
  explicit Graph(InputSpec input, bool learned = false);

  // These return an index. They throw UsageError if something is too large, or does not fit.
  int Add(Node node);
  int Share(Node node);            // As Add, unless a node computes the same already.
  int Place(Parameter parameter);  // Of its slot it takes `shape` and `constant`.
  // A constant without memory of its own: it lies `shift` floats after that parameter.
  int Mirror(int parameter, int64_t shift);
  // A function of each value alone, with the settings that it may have.
  int Map(Operation activation, int node) { return Add({activation, {node}}); }
  int Map(Operation activation, int node, double a, double b) {
    return Add({.operation = activation, .inputs = {node}, .settings = {{"a", a}, {"b", b}}});
  }

  void Keep(int parameter) { parameters_[parameter].kept = true; }

  // Each adds a node only where that changes something.
  int Reshape(int node, const Shape& shape);
  int Flatten(int node) { return Reshape(node, {ElementCount(shape(node))}); }
  int Slice(int vector, int64_t start, int64_t size);
  int Join(const std::vector<int>& vectors);

  const InputSpec& input() const { return input_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  int last() const { return static_cast<int>(nodes_.size()) - 1; }
  const Shape& shape(int node) const { return nodes_[node].shape; }
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const TensorSlot& slot(const Node& node, size_t tensor) const {
    return parameters_[node.tensors[tensor]].slot;
  }
  // Floats in the flat buffer, gaps included: a multiple of 16.
  int64_t flat_size() const { return flat_size_; }

  // The first node of that operation, or null.
  const Node* Find(Operation operation) const;

 private:
  InputSpec input_;
  std::vector<Node> nodes_;
  std::vector<Parameter> parameters_;
  int64_t flat_size_ = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_GRAPH_H_
