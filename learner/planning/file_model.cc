#include "learner/planning/file_model.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "algorithms/registry.h"
#include "common/error.h"
#include "common/suggestion.h"
#include "engines/script_probe.h"
#include "models/files/model_file.h"
#include "models/files/saved_model.h"
#include "models/files/state_dict.h"
#include "models/graph/description.h"
#include "models/graph/privileged.h"
#include "models/graph/script.h"

namespace hogpen {
namespace {

using Notes = std::vector<std::string>;

// The weights' own tensors, with the normalisers that they need.
TensorFile Select(const Config& config, const Architecture& architecture, const TensorFile& file) {
  // The state dict of a user's module has no appended head.
  TensorFile selected =
      SelectTensors(architecture, file, config.model->append_head.value_or(false));
  CopyNormalizers(file, selected);
  // Only to refuse them now, if the run would.
  RestoreNormalizers(
      selected,
      SharedModel(Architecture(architecture.input(), {}, {{.outputs = 1}}), 0,
                  {.observations = config.learn.normalize.observations == true, .returns = true}));
  return selected;
}

std::vector<int> Sizes(const std::vector<Head>& heads, bool with_free) {
  std::vector<int> sizes;
  for (const Head& head : heads) {
    if (with_free || head.role != HeadRole::kFree) sizes.push_back(head.outputs);
  }
  return sizes;
}

// Under a name that none of the module's own tensors has.
Head Renamed(Head head, const Graph& own) {
  if (head.name.empty()) head.name = "head";
  const auto taken = [&](const Parameter& parameter) {
    return std::ranges::any_of(parameter.Named(), [&](const NamedTensor& tensor) {
      return (tensor.name + ".").starts_with(head.name + ".");
    });
  };
  while (std::ranges::any_of(own.parameters(), taken)) head.name.insert(0, "appended_");
  return head;
}

class HeadFitter {
 public:
  HeadFitter(Config& config, std::vector<Head> heads, Notes& notes)
      : config_(config), heads_(std::move(heads)), notes_(notes) {}

  Architecture Fit(DescribedModel model) {
    CheckChance(model.graph);
    // The value network of a run's own model has seen them already.
    const bool lacks_privileged = model.graph.input().privileged() > 0 && !model.value_network;
    if (lacks_privileged && ReadsPrivileged(model.graph)) {
      throw UsageError(
          "it takes the parts of the observation that only a critic may see; export a module that "
          "takes the other parts, and hogpen shows those to the critic by itself");
    }
    const bool adds_value = lacks_privileged && WantsValueNetwork(config_, heads_);
    DecideValueNetwork(model.value_network || adds_value);
    if (config_.caller.batch) PadValue(model);
    DecideHead(model.outputs, model.ends_in_linear);
    for (Head& head : heads_) head = Renamed(head, model.graph);
    if (*config_.model->append_head) {
      AppendHeads(model.graph, model.graph.last(),
                  std::span(heads_).first(Sizes(heads_, false).size()));
    }
    if (adds_value)
      AppendPrivilegedValue(model.graph, heads_[0].outputs,
                            Renamed({"privileged"}, model.graph).name);
    return {std::move(model.graph), heads_, model.value_network || adds_value};
  }

 private:
  void CheckChance(const Graph& graph) {
    const auto any = [&](const char* setting) {
      return std::ranges::any_of(graph.nodes(),
                                 [&](const Node& node) { return node.Real(setting, 0) != 0; });
    };
    if (!any("random")) return;
    if (TrainsInEvalMode(config_) && any("random_in_eval") && config_.trained.empty()) {
      throw UsageError(
          "it draws random numbers in eval mode too, so ppo could not compute an action's "
          "probability again; make them depend on self.training, as nn.Dropout does, and trace a "
          "module in eval mode");
    }
    notes_.emplace_back(
        TrainsInEvalMode(config_) && !any("random_in_eval")
            ? "model: ppo trains the module in eval mode, as it acts, so dropout is off"
            : "model: the module draws random numbers, which seed does not decide");
  }

  // A caller that learns by itself has the whole model, and may have no use for a value.
  void PadValue(DescribedModel& model) const {
    config_.model->append_head = false;
    if (heads_.size() < 2 || model.outputs != std::vector{heads_[0].outputs}) return;
    Graph& graph = model.graph;
    const int logits = graph.last();
    // A logit may be infinite.
    const int finite = graph.Map(Operation::kClamp, graph.Slice(logits, 0, 1), -1, 1);
    graph.Join({logits, graph.Map(Operation::kScale, finite, 0, 0)});
    model.outputs.push_back(1);
  }

  std::string Needed() const {
    if (heads_.size() == 1)
      return fmt::format("{} outputs, one for each action", heads_[0].outputs);
    if (heads_.back().role == HeadRole::kPolicy)
      return fmt::format("the pair of {0} means and {0} of log_std", heads_[0].outputs);
    if (heads_.back().role != HeadRole::kFree) {
      return fmt::format("the pair of {} logits and 1 value", heads_[0].outputs);
    }
    return fmt::format("the pair of {} logits or means and 1 value, which {} of log_std may follow",
                       heads_[0].outputs, heads_.back().outputs);
  }

  // `outputs` has the size of each tensor that the module returns.
  void DecideHead(const std::vector<int>& outputs, bool ends_in_linear) {
    const std::vector<int> needed = Sizes(heads_, /*with_free=*/false);
    const bool fits = outputs == needed || outputs == Sizes(heads_, /*with_free=*/true) ||
                      outputs == std::vector{std::reduce(needed.begin(), needed.end())};
    const bool several = outputs.size() > 1;
    std::optional<bool>& append = config_.model->append_head;
    const bool chosen = !append;
    if (chosen) append = !ends_in_linear && !several && !fits;
    const std::string got =
        several ? fmt::format("it returns tensors of {} values", fmt::join(outputs, " and "))
                : fmt::format("it {} {} outputs",
                              ends_in_linear ? "ends in a linear layer with" : "gives", outputs[0]);
    if (*append && several) {
      throw UsageError(got + ", but a head is appended to one tensor; use append_head: auto");
    }
    if (!*append && !fits) {
      const char* advice = "or set append_head: true to take them as features and append a head";
      if (several) advice = "or return one tensor of features to have a head appended";
      if (outputs.size() == 2 && heads_.size() == 1 && config_.task == TaskKind::kLearn) {
        advice = "or use learn.algorithm=actor_critic or ppo for a pair of logits and value";
      }
      if (!several && heads_.size() == 2 && heads_[1].role == HeadRole::kValue &&
          outputs[0] == heads_[0].outputs && config_.task == TaskKind::kLearn) {
        advice =
            "or use learn.algorithm=dqn or q_lambda if they are action values, or set append_head: "
            "true to take them as features";
      }
      throw UsageError(
          fmt::format("{}, but this task needs {}; change the module, {}", got, Needed(), advice));
    }
    if (!chosen) return;
    notes_.push_back(*append ? fmt::format("model: a linear head is appended to the module's {} "
                                           "outputs, as it does not end in one",
                                           outputs[0])
                             : "model: the module has its own head, with " + Needed());
  }

  // A file has a value network or not, whatever was asked for.
  void DecideValueNetwork(bool has) {
    std::optional<ValueNetwork>& setting = config_.learn.value_network;
    if (!setting) setting = has ? ValueNetwork::kSeparate : ValueNetwork::kShared;
    if (WantsValueNetwork(config_, heads_) == has) return;
    throw UsageError(has ? "it has a separate value network; use learn.algorithm=ppo or "
                           "actor_critic, with learn.value_network=auto"
                         : "a module has the layers that it has; use learn.value_network=auto, and "
                           "give it a second network in its forward");
  }

  Config& config_;
  std::vector<Head> heads_;
  Notes& notes_;
};

}  // namespace

bool WantsValueNetwork(const Config& config, const std::vector<Head>& heads) {
  return config.learn.value_network == ValueNetwork::kSeparate &&
         std::ranges::count(heads, HeadRole::kValue, &Head::role) > 0;
}

Architecture ReadFileModel(Config& config, const Task& task, ModelOrigin& origin, Notes& notes) {
  const InputSpec input = task.Input();
  const std::string& path = config.model->file;
  ModelFile file = ReadModelFile(path);
  HeadFitter fitter(config, task.Heads(), notes);
  if (!file.script) {
    const TensorFile tensors = ParseSafetensors(file.bytes, path);
    Architecture architecture = task.Complete(fitter.Fit(ReadDescription(tensors, input)));
    origin.from_model = Select(config, architecture, tensors);
    origin.graph_file = std::move(file.bytes);
    return architecture;
  }
  const auto script = std::make_shared<Script>(Script{.archive = std::move(file.bytes)});
  const TensorFile state = ProbeScript(*script, input.shape, config.deadlines.startup);
  Architecture architecture = task.Complete(
      fitter.Fit({ScriptGraph(input, script), script->outputs, script->ends_in_linear}));
  origin.from_model = Select(config, architecture, state);
  return architecture;
}

TensorFile ReadWeights(const Config& config, const Architecture& architecture, Notes& notes) {
  const TensorFile file = ReadSafetensors(*config.weights);
  TensorFile used = Select(config, architecture, file);
  if (std::ranges::any_of(architecture.graph().parameters(), [&](const Parameter& parameter) {
        return parameter.role == Parameter::kHead &&
               !used.tensors.contains(parameter.parts[0].name);
      })) {
    notes.emplace_back("weights: the file lacks the appended head, which starts from the seed");
  }
  const auto extra = std::ranges::find_if(
      file.tensors, [&](const auto& entry) { return !used.tensors.contains(entry.first); });
  if (extra != file.tensors.end()) {
    notes.push_back(fmt::format("weights: the model has no place for {} of its tensors, such as {}",
                                file.tensors.size() - used.tensors.size(), Quoted(extra->first)));
  }
  return used;
}

}  // namespace hogpen
