// One use of an operation. Shapes and axes are those of one row.
#ifndef HOGPEN_MODELS_GRAPH_OPERATIONS_NODE_H_
#define HOGPEN_MODELS_GRAPH_OPERATIONS_NODE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "common/spaces/shape.h"
#include "models/graph/operations/table.h"

namespace hogpen {

struct Script;  // models/graph/script.h

inline constexpr double kNormEpsilon = 1e-5;

struct Node {
  // These throw UsageError if the setting is missing, or of another kind.
  double Real(const std::string& name) const;
  double Real(const std::string& name, double fallback) const;
  int64_t Int(const std::string& name) const;
  const Shape& Ints(const std::string& name) const;

  Operation operation = Operation::kInput;
  std::vector<int> inputs;   // Earlier nodes.
  std::vector<int> tensors;  // Indices into Graph::parameters().
  std::map<std::string, std::variant<double, Shape>> settings;
  std::string program;                   // Of `aten` and `cell`, as JSON.
  std::shared_ptr<const Script> script;  // Of `script`.

  // Its family fills these in.
  Shape shape;
  double flops = 0;   // Going forward, in matrix products and convolutions.
  int64_t state = 0;  // Floats that it carries from one step to the next.

  // And the graph these.
  int64_t state_offset = 0;  // In the model's state.
  bool learned = false;      // Whether its result depends on a tensor that is trained.
};

struct Operands {
  std::vector<Shape> inputs;
  std::vector<Shape> tensors;

  // Throws UsageError unless there are so many.
  void Count(size_t input_count, size_t least_tensors = 0, size_t most_tensors = 0) const;
};

// Throws UsageError unless the operands and the settings fit together.
void RequireFit(bool fit);

#define HOGPEN_ROW(enumerator, name, family) \
  void Infer##family(const Operands& operands, Node& node);
HOGPEN_OPERATIONS(HOGPEN_ROW)
#undef HOGPEN_ROW

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_OPERATIONS_NODE_H_
