// The parts of an observation that only a critic sees (Pinto et al., 2018).
#ifndef HOGPEN_MODELS_GRAPH_PRIVILEGED_H_
#define HOGPEN_MODELS_GRAPH_PRIVILEGED_H_

#include <cstdint>
#include <string>

#include "models/graph/graph.h"

namespace hogpen {

// Those values of `observation`, which is a node of `graph` that has all of `input`.
int PrivilegedValues(Graph& graph, int observation, const InputSpec& input);

// Whether any node computes with them.
bool ReadsPrivileged(const Graph& graph);

// For a model that does not. To output number `value` of its last node, it adds what a small
// network makes of them. That network's tensors are named after `name`.
void AppendPrivilegedValue(Graph& graph, int64_t value, const std::string& name);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_PRIVILEGED_H_
