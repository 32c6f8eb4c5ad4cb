#include "algorithms/sac.h"

#include <array>
#include <cmath>
#include <cstring>

#include "models/critic.h"

namespace hogpen {
namespace {

// Nodes of an action that is drawn by reparametrisation.
struct Draw {
  int unsquashed;
  int log_std;
  int action;
};

Draw AppendDraw(Graph& graph, int outputs, int noise) {
  const int64_t size = graph.shape(noise)[0];
  const int log_std = graph.Add({.operation = Operation::kClamp,
                                 .inputs = {graph.Slice(outputs, size, size)},
                                 .settings = {{"a", double{Distribution::kLeastLogStd}},
                                              {"b", double{Distribution::kMostLogStd}}}});
  const int spread =
      graph.Add({Operation::kMultiply, {graph.Add({Operation::kExp, {log_std}}), noise}});
  const int unsquashed = graph.Add({Operation::kAdd, {graph.Slice(outputs, 0, size), spread}});
  return {unsquashed, log_std, graph.Add({Operation::kTanh, {unsquashed}})};
}

class Sac : public ReplayAlgorithm {
 public:
  Sac(const LearnSettings& settings, const Distribution& policy)
      : settings_(settings),
        policy_(policy),
        size_(policy.continuous),
        loss_{size_, static_cast<float>(settings.target_entropy.value_or(-size_)),
              !settings.fixed_temperature} {}

  std::vector<Head> Heads() const override {
    return {{"policy", size_, HeadRole::kPolicy}, {"log_std", size_, HeadRole::kPolicy}};
  }
  Objective Loss() const override { return loss_; }

  Architecture Complete(const Architecture& given) const override {
    // The weights of an earlier run, as a model's file, have critics already.
    Graph model = WithoutSpareTensors(given.graph());
    const std::array critics = {Critic(model, size_, "critic1."), Critic(model, size_, "critic2.")};
    const int log_temperature =
        model.Place({.slot = {.shape = {1}},
                     .parts = {{"log_temperature"}},
                     .role = Parameter::kAdded,
                     .fill = static_cast<float>(std::log(settings_.temperature))});

    StepGraph step(model, 3 * size_);
    Graph& graph = step.graph();
    const Draw now = AppendDraw(graph, step.Apply(step.observation(), StepGraph::kTrained),
                                step.Extra(size_, size_));
    const Draw next = AppendDraw(graph, step.Apply(step.next_observation(), StepGraph::kHeld),
                                 step.Extra(2 * size_, size_));
    std::vector<int> results;
    const auto value = [&](int observation, int action, StepGraph::Source source) {
      for (const Critic& critic : critics)
        results.push_back(critic.Apply(model, step, observation, action, source));
    };
    value(step.observation(), step.Extra(0, size_), StepGraph::kTrained);
    value(step.observation(), now.action, StepGraph::kHeld);
    value(step.next_observation(), next.action, StepGraph::kTarget);
    int temperature = graph.Add({.operation = Operation::kTensor, .tensors = {log_temperature}});
    // The setting then holds, whatever a checkpoint or a file of weights has.
    if (const double given = std::log(settings_.temperature); settings_.fixed_temperature) {
      temperature = graph.Add({.operation = Operation::kClamp,
                               .inputs = {temperature},
                               .settings = {{"a", given}, {"b", given}}});
    }
    results.insert(results.end(),
                   {temperature, now.unsquashed, now.log_std, next.unsquashed, next.log_std});
    return step.Finish(given.heads(), results);
  }

  void Act(const float* outputs, const uint8_t* /*mask*/, int64_t step, Random& random,
           int32_t* choices, float* sample) const override {
    if (step >= settings_.replay.start)
      return policy_.Sample(outputs, nullptr, random, nullptr, choices, sample);
    for (int i = 0; i < size_; ++i) sample[i] = random.Uniform(-1, 1);
  }

  // The extras are the action, and the noise of both draws.
  void Describe(const void* action, const uint8_t* /*next_mask*/, Random& random,
                const Row& row) const override {
    std::memcpy(row.extras, action, sizeof(float) * size_);
    float* noise = row.extras + size_;
    for (const int label : {SoftActorCriticLoss::kNoise, SoftActorCriticLoss::kNextNoise}) {
      float log_density = 0;
      for (int i = 0; i < size_; ++i, ++noise) {
        *noise = random.Normal();
        log_density -= (*noise * *noise / 2) + Distribution::kHalfLogTwoPi;
      }
      *row.labels.row<float>(label, row.index) = log_density;
    }
  }

  float Error(const LossRow& row) const override { return loss_.Error(row); }

 private:
  LearnSettings settings_;
  Distribution policy_;
  int size_;  // Of an action.
  SoftActorCriticLoss loss_;
};

}  // namespace

std::unique_ptr<ReplayAlgorithm> MakeSac(const LearnSettings& settings,
                                         const Distribution& policy) {
  return std::make_unique<Sac>(settings, policy);
}

}  // namespace hogpen
