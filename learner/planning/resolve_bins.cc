#include "learner/planning/resolve_bins.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "algorithms/registry.h"
#include "envs/trained_interface.h"

namespace hogpen {
namespace {

// The shorter one. Zero if there is no image.
int64_t LargestImageSide(const Space& observations) {
  int64_t side = 0;
  for (const Leaf& leaf : observations.leaves()) {
    Shape shape = leaf.shape;
    std::ranges::sort(shape, std::greater());
    if (shape.size() > 1) side = std::max(side, shape[1]);
  }
  return side;
}

}  // namespace

void ResolveBins(Config& config, const EnvironmentKind& environment,
                 std::vector<std::string>& notes) {
  // DQN's head has so many outputs for each action.
  constexpr int64_t kMostActions = 64;
  LearnSettings& learn = config.learn;
  const std::optional<TrainedInterface> saved = ReadTrainedInterface(config);
  if (learn.normalize.rewards == false && (learn.bins > 1 || (saved && saved->binned))) {
    config.Refuse("learn.bins",
                  std::string("bins span a fixed range, so they need normalised rewards; use "
                              "learn.normalize.rewards=true, or ") +
                      (learn.bins > 1 ? "learn.bins=1" : "weights that were trained with one bin"));
  }
  if (learn.bins) return;
  const Algorithm& algorithm = AlgorithmOf(learn);
  learn.bins = algorithm.bins;
  if (learn.bins == 1 || (saved && saved->binned)) return;
  if (LargestImageSide(environment.observations) < algorithm.least_binned_side) {
    learn.bins = 1;
    return;
  }
  const Space& actions = environment.actions;
  const char* reason = nullptr;
  if (!actions.choices().empty() && actions.choices()[0] > kMostActions)
    reason = "there are many actions";
  // Any file of weights has DQN's head.
  if (saved && (!saved->description.is_null() || (config.weights && !actions.choices().empty())))
    reason = "the weights were trained without bins";
  if (learn.normalize.rewards == false) reason = "rewards are not normalised";
  if (reason == nullptr) return;
  learn.bins = 1;
  notes.push_back(std::string("learn.bins: auto chose 1, which is no distributional head, as ") +
                  reason);
}

}  // namespace hogpen
