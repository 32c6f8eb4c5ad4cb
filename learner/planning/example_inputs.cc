#include "learner/planning/example_inputs.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "envs/registry.h"
#include "envs/validation.h"
#include "learner/planning/resolve_learning.h"

namespace hogpen {
namespace {

constexpr int kRows = 8;

ModelInterface InterfaceFor(Config& config, EnvironmentKind& kind) {
  std::vector<std::string> notes;
  // Rows are then floats throughout.
  config.learn.normalize.images = true;
  ResolveAlgorithm(config, kind, notes);
  return {kind.observations, kind.actions, *config.learn.masks, /*normalizes=*/true};
}

// The inputs are for a module, which may have no file yet. They are taken on the host.
EnvironmentKind FindForModule(Config& config) {
  const std::optional<ModelSetting> given = config.model;
  if (!given) config.model = ModelSetting{.file = "module"};
  const auto place = std::exchange(config.learn.env_device, EnvironmentDevice::kCpu);
  EnvironmentKind kind = FindEnvironment(config);
  config.learn.env_device = place;
  config.model = given;
  return kind;
}

}  // namespace

ExampleInputs::ExampleInputs(Config config) : ExampleInputs(config, FindForModule(config)) {}

ExampleInputs::ExampleInputs(Config& config, EnvironmentKind kind)
    : environment(std::move(kind)), interface(InterfaceFor(config, environment)) {
  const Distribution& policy = interface.actions.distribution();
  StreamKey key{.purpose = Purpose::kInput};
  const std::unique_ptr<VectorEnvironment> one =
      environment.make({.masks = policy.masked, .key = key});
  const StepTables& tables = one->tables();
  std::vector<int32_t> choices(policy.choices);
  std::vector<float> sample(policy.continuous);
  Random random(key);
  for (; key.index < kRows; ++key.index) {
    one->Reset(key);
    RequireValidObservations(environment, tables, 1);
    const auto acting = [&] {
      return std::ranges::find(tables.transitions, false, &Transition::idle);
    };
    // Some environments always start alike.
    for (int step = 0; step < key.index || acting() == tables.transitions.end(); ++step) {
      for (int slot = 0; slot < environment.agents(); ++slot) {
        if (tables.transitions[slot].idle) continue;
        policy.DrawAny(StepTables::Mask(tables.observations, slot), random, choices.data(),
                       sample.data());
        interface.actions.Decode(choices.data(), sample.data(), tables.actions, slot);
      }
      one->Step(1);
      one->Finish();
      RequireValidStep(environment, tables, 1);
    }
    info.clear();
    for (const InfoNumber& number : one->info()) info.emplace_back(number.name.data());
    std::vector<float>& row = rows.emplace_back(ElementCount(interface.observations.input().shape));
    interface.observations.Encode(tables.observations, acting() - tables.transitions.begin(),
                                  std::as_writable_bytes(std::span(row)));
  }
}

}  // namespace hogpen
