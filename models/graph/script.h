// A user's TorchScript module, and what running it on a few rows has shown. Needs no LibTorch.
#ifndef HOGPEN_MODELS_GRAPH_SCRIPT_H_
#define HOGPEN_MODELS_GRAPH_SCRIPT_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "models/graph/graph.h"

namespace hogpen {

// An entry of the module's state dict.
struct ScriptTensor {
  std::string name;
  Shape shape;
  bool constant = false;  // A buffer, or a frozen parameter.
  int tied_to = -1;       // The index of an earlier entry that is the same tensor.
};

// Of one row going forward, counting only matrix products and convolutions.
struct ScriptCost {
  double flops = 0;
  double first_flops = 0;  // Of the first of them.
  double conv_flops = 0;
  int64_t activations = 0;
};

struct Script {
  std::string archive;  // The file's bytes.
  std::vector<ScriptTensor> tensors;
  std::vector<int> outputs;  // Values for each row, in each tensor that it returns.
  bool ends_in_linear = false;
  bool draws_random_numbers = false;
  bool draws_in_eval_mode = false;
  ScriptCost cost;
};

// The graph of the script alone, whose outputs are joined.
Graph ScriptGraph(const InputSpec& input, const std::shared_ptr<const Script>& script);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_SCRIPT_H_
