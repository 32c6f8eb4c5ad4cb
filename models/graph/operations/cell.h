// A user's own recurrent cell: a graph of its own, which engines take through the steps.
#ifndef HOGPEN_MODELS_GRAPH_OPERATIONS_CELL_H_
#define HOGPEN_MODELS_GRAPH_OPERATIONS_CELL_H_

#include "models/graph/graph.h"

namespace hogpen {

// One step of a `cell` node of `graph`. Its input is the node's and then the state. Its result is
// the node's, which ends in the next state. Its parameter i stands for the node's tensor i.
Graph BodyOfCell(const Graph& graph, const Node& cell);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_OPERATIONS_CELL_H_
