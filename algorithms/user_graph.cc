#include "algorithms/user_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "algorithms/policy.h"
#include "algorithms/step_graph.h"
#include "common/error.h"
#include "common/suggestion.h"
#include "engines/batch_plan.h"
#include "models/files/graph_json.h"
#include "models/interface/described_input.h"

namespace hogpen {
namespace {

using Json = nlohmann::json;

const Json& NodesOf(const Json& function) {
  static const Json kNone = Json::array();
  return function.contains("network") ? function.at("network").at("nodes") : kNone;
}

[[noreturn]] void RefuseInput(const Json& input, const std::string& problem) {
  throw UsageError(fmt::format("{}: {}", input.value("place", "the function"), problem));
}

Term Apply(const std::string& operation, const std::vector<Term>& x, const Json& step) {
  using Unary = Term (*)(const Term&);
  using Binary = Term (*)(const Term&, const Term&);
  static const std::map<std::string, Unary> kUnary = {{"negate", operator- },
                                                       {"abs", Abs},
                                                       {"exp", Exp},
                                                       {"log", Log},
                                                       {"tanh", Tanh},
                                                       {"detach", Detach}};
  static const std::map<std::string, Binary> kBinary = {
      {"add", operator+ },
       {"subtract", operator- },
        {"multiply", operator* },
         {"divide", operator/ }, {"min", Min}, {"max", Max}, {"less", Less}, {"equal", Equal}};
  if (kUnary.contains(operation)) return kUnary.at(operation)(x.at(0));
  if (kBinary.contains(operation)) return kBinary.at(operation)(x.at(0), x.at(1));
  if (operation == "select") return Select(x.at(0), x.at(1), x.at(2));
  if (operation == "constant") return std::stod(step.at("value").get<std::string>());
  if (operation == "sum") return Sum(x.at(0), ReadJsonSize(step.at("groups")));
  if (operation == "largest") return Largest(x.at(0), ReadJsonSize(step.at("groups")));
  if (operation == "index")
    return IndexIn(Term::Outputs(0, ReadJsonSize(step.at("width"))),
                   ReadJsonSize(step.at("groups")));
  throw UsageError("it has an operation " + Quoted(operation) + ", which needs a newer hogpen");
}

}  // namespace

std::optional<int> FindTensor(const Graph& model, const Json& tensor) {
  const Parameter wanted = ReadParameter(tensor);
  const auto found = std::ranges::find_if(model.parameters(), [&](const Parameter& own) {
    return own.slot.shape == wanted.slot.shape && own.values == wanted.values &&
           std::ranges::equal(own.parts, wanted.parts, {}, &Parameter::Part::name,
                              &Parameter::Part::name);
  });
  if (found == model.parameters().end()) return std::nullopt;
  return found - model.parameters().begin();
}

UserGraph::UserGraph(const Json& function, const Program& program, Place place, int outputs)
    : function_(function),
      program_(program),
      model_(program.model.graph()),
      place_(place),
      outputs_node_(outputs) {
  if (place != kInReplayLoss) PlanRows();
  if (rows_) {
    graph_.emplace(StepInput(model_.input(), rows_->extras()));
    for (const Parameter& parameter : model_.parameters()) graph_->Place(parameter);
  } else {
    graph_ = program.model.training().graph();
  }
  if (place == kAlone) return;
  results_ = {rows_ ? Graft(model_, model_.last(), Observation(0)) : graph_->last()};
}

// A rollout's own rows serve a loss whose network needs only the observation.
void UserGraph::PlanRows() {
  WholeRows rows;
  bool wanted = place_ == kAlone;
  std::vector<std::pair<std::string, Term>> columns;
  for (const Json* const list : {&NodesOf(function_), &function_.at("steps")}) {
    for (const Json& input : *list) {
      if (input.at("op") != "input") continue;
      const auto of = input.at("of").get<std::string>();
      if (of == "next_observation") wanted = true;
      if (of == "info") extras_["info." + input.at("key").get<std::string>()] = -1;
      if (const std::optional<Term> column = Column(input);
          column && list != &function_.at("steps") && extras_.try_emplace(of).second)
        columns.emplace_back(of, *column);
    }
  }
  if (!wanted && extras_.empty()) return;
  for (auto& [name, first] : extras_) {
    if (first >= 0) continue;
    first = rows.extras();
    rows.info.push_back(name.substr(name.find('.') + 1));
  }
  for (const auto& [name, column] : columns) rows.computed += column.width();
  std::vector<Assignment> assignments;
  for (int first = 0; const auto& [name, column] : columns) {
    extras_[name] = std::ssize(rows.info) + first;
    assignments.push_back({{WholeRows::kComputed, ColumnType::kFloat32, rows.computed},
                           column,
                           Places{std::exchange(first, first + column.width()), column.width()}});
  }
  rows.formula = Formula(assignments);
  rows_ = std::move(rows);
}

int UserGraph::Graft(const Graph& from, int last, int input) {
  std::vector<int> places = {input};
  for (Node node : std::span(from.nodes()).subspan(1, last)) {
    for (int& source : node.inputs) source = places[source];
    places.push_back(graph_->Share(std::move(node)));
  }
  return places.back();
}

// 0 is the one before the step, and 1 the one after it.
int UserGraph::Observation(int which) {
  if (!rows_ && place_ != kInReplayLoss) return 0;
  Graph parts(graph_->input());
  const Shape& shape = model_.input().shape;
  const int64_t size = ElementCount(shape);
  return Graft(parts, parts.Reshape(parts.Slice(0, which * size, size), shape), 0);
}

int UserGraph::Input(const Json& input) {
  const auto of = input.at("of").get<std::string>();
  const Shape shape = ReadJsonShape(input.at("shape"));
  if (of == "observation" || of == "next_observation") {
    Graph own(model_.input());
    const int node =
        input.contains("key") ? InputOfKey(own, input.at("key"), shape) : WholeInput(own, shape);
    return Graft(own, node, Observation(of == "observation" ? 0 : 1));
  }
  int vector = 0;
  int64_t first = 2 * ElementCount(model_.input().shape);
  if (of == "outputs") {
    if (place_ != kInRolloutLoss && model_.input().state > 0)
      RefuseInput(input,
                  "only the loss of an algorithm without a replay has a recurrent model's outputs");
    vector = graph_->Flatten(Graft(model_, outputs_node_, Observation(0)));
    first = ReadJsonSize(input.at("first"), 0);
  } else if (place_ != kInReplayLoss) {
    first += extras_.at(of == "info" ? "info." + input.at("key").get<std::string>() : of);
  } else if (of != "sample") {
    RefuseInput(input, "with a replay, batch." + of + " cannot go into a layer" +
                           (of == "info" ? ", or be used at all" : ""));
  }
  return graph_->Reshape(graph_->Slice(vector, first, ElementCount(shape)), shape);
}

int UserGraph::Network() {
  if (network_) return *network_;
  std::vector<int> places;
  for (const Json& json : NodesOf(function_)) {
    if (json.at("op") == "input") {
      places.push_back(Input(json));
      continue;
    }
    Node node = ReadNode(json, places);
    for (int& tensor : node.tensors)
      tensor = FindTensor(model_, function_.at("network").at("tensors").at(tensor)).value();
    places.push_back(graph_->Share(std::move(node)));
  }
  return *(network_ = places.at(places.size() - 1));
}

std::optional<Term> UserGraph::Column(const Json& input) const {
  const auto of = input.at("of").get<std::string>();
  const bool replays = place_ == kInReplayLoss;
  if (of.ends_with("observation") || of == "outputs" || of == "info" || (replays && of == "sample"))
    return std::nullopt;
  if (of == "terminated" && replays) return Equal(Term::Label({"discount"}), 0);
  if ((of == "terminated" || of == "truncated") && !replays) {
    const Ending ending = of == "terminated" ? Ending::kTerminated : Ending::kTruncated;
    return Equal(Term::Label({"ending", ColumnType::kUint8}), static_cast<int>(ending));
  }
  const Columns columns = replays ? ReplayColumnsOf(program_) : RolloutColumnsOf(program_);
  const auto found = std::ranges::find(columns, of, &hogpen::Column::name);
  if (found == columns.end()) RefuseInput(input, "this algorithm has no batch." + of);
  if (found->width != ElementCount(ReadJsonShape(input.at("shape"))))
    RefuseInput(input, "it was written for another batch." + of);
  if (place_ == kAlone && (of == "advantage" || of == "target"))
    RefuseInput(input, "batch." + of + " follows from the rewards, so a reward cannot use it");
  return Term::Label(*found);
}

Term UserGraph::Read(int node, int first, int count) {
  RequireFit(first + count <= ElementCount(graph_->shape(node)));
  if (std::ranges::count(results_, node) == 0) results_.push_back(node);
  for (const int earlier : results_) {
    if (earlier == node) break;
    first += static_cast<int>(ElementCount(graph_->shape(earlier)));
  }
  const Term values = Term::Outputs(first, count);
  return graph_->nodes()[node].learned ? values : Detach(values);
}

Term UserGraph::Leaf(const Json& step) {
  if (step.at("op") == "network")
    return Read(Network(), ReadJsonSize(step.at("first"), 0), ReadJsonSize(step.at("count")));
  if (const std::optional<Term> column = Column(step)) return *column;
  const auto count = static_cast<int>(ElementCount(ReadJsonShape(step.at("shape"))));
  if (step.at("of") != "outputs" || place_ != kInRolloutLoss) return Read(Input(step), 0, count);
  return Read(Graft(model_, outputs_node_, Observation(0)), ReadJsonSize(step.at("first"), 0),
              count);
}

std::vector<Term> UserGraph::Terms(const Term& builtin) {
  std::vector<Term> terms;
  for (const Json& step : function_.at("steps")) {
    const auto operation = step.at("op").get<std::string>();
    std::vector<Term> operands;
    for (const size_t index : step.value("operands", std::vector<size_t>()))
      operands.push_back(terms.at(index));
    if (operation == "builtin") {
      terms.push_back(builtin);
    } else {
      terms.push_back(operation == "network" || operation == "input"
                          ? Leaf(step)
                          : Apply(operation, operands, step));
    }
  }
  return terms;
}

Architecture UserGraph::Finish() {
  if (results_.empty()) results_.push_back(graph_->Slice(0, 0, 1));
  for (int& result : results_) result = graph_->Flatten(result);
  int last = graph_->Join(results_);
  // The outputs are those of the last node.
  if (last != graph_->last()) last = graph_->Map(Operation::kScale, last, 1, 0);
  const auto outputs = static_cast<int>(graph_->shape(last)[0]);
  return {*std::move(graph_), {{.outputs = outputs}}};
}

}  // namespace hogpen
