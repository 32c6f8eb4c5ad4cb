// Adds the network of a user's function to the graph that it runs in, and turns the rest of the
// function into terms of that graph's outputs.
#ifndef HOGPEN_ALGORITHMS_USER_GRAPH_H_
#define HOGPEN_ALGORITHMS_USER_GRAPH_H_

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "engines/program.h"

namespace hogpen {

// The model's parameter that an entry of a network's `tensors` stands for.
std::optional<int> FindTensor(const Graph& model, const nlohmann::json& tensor);

class UserGraph {
 public:
  enum Place : uint8_t {
    kInRolloutLoss,
    kInReplayLoss,
    kAlone,  // In a graph of its own, over a rollout's steps.
  };

  // Both outlive it. `outputs` is the node of the program's model that the user's module ends in.
  UserGraph(const nlohmann::json& function, const Program& program, Place place, int outputs);

  // One for each of the function's steps.
  std::vector<Term> Terms(const Term& builtin);

  // After that. The rows are empty unless the graph takes other ones than it did.
  Architecture Finish();
  const std::optional<WholeRows>& rows() const { return rows_; }

 private:
  void PlanRows();
  // Adds the nodes of `from` up to `last`, but those that are there already.
  int Graft(const Graph& from, int last, int input);
  int Observation(int which);
  int Input(const nlohmann::json& input);
  int Network();
  // Empty for what the rows have.
  std::optional<Term> Column(const nlohmann::json& input) const;
  Term Read(int node, int first, int count);
  Term Leaf(const nlohmann::json& step);

  const nlohmann::json& function_;
  const Program& program_;
  const Graph& model_;
  Place place_;
  int outputs_node_;
  std::optional<WholeRows> rows_;
  std::map<std::string, int64_t> extras_;  // Where in those each column or number of info is.
  std::optional<Graph> graph_;
  std::vector<int> results_;  // Nodes, which are the graph's outputs end to end.
  std::optional<int> network_;
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_USER_GRAPH_H_
