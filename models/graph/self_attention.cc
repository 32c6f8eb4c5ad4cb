#include "models/graph/self_attention.h"

#include <cmath>

namespace hogpen {

int AppendSelfAttention(Graph& graph, int projected, int64_t heads) {
  const int64_t entities = graph.shape(projected)[0];
  const int64_t width = graph.shape(projected)[1] / 3;
  const int64_t depth = width / heads;
  const auto permute = [&](int node, const Shape& order) {
    return graph.Add(
        {.operation = Operation::kPermute, .inputs = {node}, .settings = {{"order", order}}});
  };
  // {entities, heads, depth}
  const auto third = [&](int64_t index) {
    const int part = graph.Add({.operation = Operation::kSlice,
                                .inputs = {projected},
                                .settings = {{"axis", 1.0},
                                             {"start", static_cast<double>(index * width)},
                                             {"size", static_cast<double>(width)}}});
    return graph.Reshape(part, {entities, heads, depth});
  };
  const int queries = permute(third(0), {1, 0, 2});
  const int keys = permute(third(1), {1, 2, 0});
  const int values = permute(third(2), {1, 0, 2});
  const int scores = graph.Map(Operation::kScale, graph.Add({Operation::kMatmul, {queries, keys}}),
                               1 / std::sqrt(static_cast<double>(depth)), 0);
  const int weights = graph.Add({Operation::kSoftmax, {scores}});
  const int mixed = graph.Add({Operation::kMatmul, {weights, values}});
  return graph.Reshape(permute(mixed, {1, 0, 2}), {entities, width});
}

}  // namespace hogpen
