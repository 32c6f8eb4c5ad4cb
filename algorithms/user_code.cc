#include "algorithms/user_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "algorithms/user_graph.h"
#include "common/error.h"
#include "models/files/graph_json.h"

namespace hogpen {
namespace {

using Json = nlohmann::json;

constexpr const char* kDamagedCode = "it is damaged; give the functions to hogpen.train again";

template <typename Work>
auto WhateverIsDamaged(const Work& work) {
  try {
    return work();
  } catch (const Json::exception&) {
    throw UsageError(kDamagedCode);
  } catch (const std::logic_error&) {
    throw UsageError(kDamagedCode);
  }
}

// The node that the user's module ends in.
int ModuleOutputs(const Graph& model, bool module) {
  const auto head = std::ranges::find_if(model.nodes(), [&](const Node& node) {
    return !node.tensors.empty() && model.parameters()[node.tensors[0]].role == Parameter::kHead;
  });
  return module && head != model.nodes().end() ? head->inputs[0] : model.last();
}

void AddStatistic(std::vector<Statistic>& statistics, Statistic added) {
  // The loop logs these itself.
  const bool taken = added.name == "gradient_norm" || added.name == "explained_variance" ||
                     added.name == "learning_rate" ||
                     std::ranges::count(statistics, added.name, &Statistic::name) > 0;
  if (taken) added.name.insert(0, "own_");
  if (statistics.size() == kMaxLossStatistics) {
    throw UsageError(
        fmt::format("a loss has {} statistics at most, with the algorithm's own; leave out {}",
                    kMaxLossStatistics, added.name));
  }
  statistics.push_back(std::move(added));
}

}  // namespace

UserCode::UserCode(std::string text)
    : text_(std::move(text)),
      json_(std::make_shared<const Json>(Json::parse(text_, nullptr, /*allow_exceptions=*/false))) {
  if (WhateverIsDamaged([&] { return json_->at("format"); }) != 1)
    throw UsageError("its format needs a newer hogpen");
}

Architecture UserCode::Prepare(const Architecture& model) const {
  Graph graph = model.graph();
  WhateverIsDamaged([&] {
    for (const char* const tensors : {"/loss/network/tensors", "/reward/network/tensors"}) {
      for (const Json& tensor : json_->value(Json::json_pointer(tensors), Json::array())) {
        const std::optional<int> found = FindTensor(graph, tensor);
        if (!found && !tensor.at("names").empty())
          throw UsageError("it was written for another model, with a tensor " +
                           tensor["names"][0].dump());
        graph.Keep(found ? *found : graph.Place(ReadParameter(tensor)));
      }
    }
  });
  return {std::move(graph), model.heads(), model.value_network()};
}

void UserCode::AddTo(Program& program, bool replays, bool module) const {
  WhateverIsDamaged([&] {
    const int outputs = ModuleOutputs(program.model.graph(), module);
    Formula::Figures figures = program.loss.terms();
    if (json_->contains("reward")) {
      if (replays) throw UsageError("reward= needs an algorithm without a replay, such as ppo");
      const Json& function = json_->at("reward");
      UserGraph graph(function, program, UserGraph::kAlone, outputs);
      program.reward = Formula({{{"reward"}, graph.Terms(0).at(function.at("result"))}});
      program.reward_rows = graph.rows();
      program.model.set_rewarding(graph.Finish());
      AddStatistic(figures.statistics, {"learned_reward", Term::Label({"reward"})});
    }
    if (json_->contains("loss")) {
      const Json& function = json_->at("loss");
      UserGraph graph(function, program,
                      replays ? UserGraph::kInReplayLoss : UserGraph::kInRolloutLoss, outputs);
      const std::vector<Term> terms = graph.Terms(figures.loss);
      figures.loss = terms.at(function.at("result"));
      for (const Json& statistic : function.at("statistics"))
        AddStatistic(figures.statistics, {statistic.at("name"), terms.at(statistic.at("step"))});
      program.loss_rows = graph.rows();
      program.model.set_training(graph.Finish());
    }
    program.loss = Formula(figures.loss, figures.statistics, figures.priority);
  });
}

}  // namespace hogpen
