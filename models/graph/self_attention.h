// Scaled dot-product attention with several heads (Vaswani et al., 2017), as nodes of a graph.
#ifndef HOGPEN_MODELS_GRAPH_SELF_ATTENTION_H_
#define HOGPEN_MODELS_GRAPH_SELF_ATTENTION_H_

#include <cstdint>

#include "models/graph/graph.h"

namespace hogpen {

// `projected` has a query, a key and a value for each entity: {entities, 3 * width}, where `heads`
// divides the width. Returns a node of {entities, width}.
int AppendSelfAttention(Graph& graph, int projected, int64_t heads);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_SELF_ATTENTION_H_
