#include "learner/planning/resolve_spaces.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "common/config/pickled_env.h"
#include "common/error.h"
#include "common/spaces/bounds.h"
#include "envs/trained_interface.h"
#include "learner/planning/match_space.h"

namespace hogpen {
namespace {

using Json = nlohmann::json;
using Notes = std::vector<std::string>;

// A Box of two dimensions is an image from this side on, or from half of it if it lies within 0 and
// 1. A smaller one is more likely a table of numbers.
constexpr int64_t kImageSide = 32;
// Bounds of plus and minus this much or more stand for "none". From a tenth of it on, they may.
constexpr float kNoBound = 1e5F;
// Beyond this a bound is the largest float, or as good as.
constexpr float kLargestRange = 1e30F;
// In standard deviations of a new policy.
constexpr float kLargestDraw = 2;

// In the tree's order.
void ForEachLeaf(Json& tree, const std::function<void(Json&)>& each) {
  if (!tree.contains("parts")) return each(tree);
  for (Json& part : tree["parts"]) ForEachLeaf(part, each);
}

// Whether the model gets it within 0 and 1 as it is. Of floats, only Python and the built-in
// environments tell.
bool IsUnit(const Json& box) {
  const double most = box.value("pixels", false) ? 255 : 1;
  return box.value("unit", box.value("bytes", false)) && box.value("scale", 1.0) * most <= 1.001;
}

void FindImages(Json& tree) {
  ForEachLeaf(tree, [](Json& leaf) {
    const auto shape = leaf["shape"].get<Shape>();
    if (leaf["kind"] != "Box" || shape.size() < 2) return;
    leaf["image"] =
        shape.size() > 2 || std::ranges::min(shape) >= kImageSide / (IsUnit(leaf) ? 2 : 1);
  });
}

// `own` is the environment's tree, and `tree` has the same leaves.
void ResolveNormalizer(Config& config, const std::optional<TrainedInterface>& saved,
                       const Space& own, bool faint, Json& tree) {
  NormalizeSettings& normalize = config.learn.normalize;
  if (!normalize.images)
    normalize.images =
        normalize.observations == true || (faint && !saved && !normalize.observations);
  // Weights have learned their inputs one way, and a user's module may rely on the raw values.
  if (!normalize.observations && saved) normalize.observations = saved->normalizes;
  if (saved && saved->normalizes) return;

  std::vector<bool> unit;
  Json own_tree = Json::parse(own.json());
  ForEachLeaf(own_tree, [&](const Json& leaf) { unit.push_back(IsUnit(leaf)); });
  const Space space(tree.dump(), own);
  std::vector<bool> raw;
  bool any_numbers = false;
  for (const int column : space.order()) {
    const Leaf& leaf = space.leaves()[column];
    raw.push_back(!*normalize.images && unit[column] && leaf.image.value_or(leaf.shape.size() > 2));
    any_numbers |= leaf.kind == LeafKind::kBox && !raw.back() && !leaf.in_mask;
  }
  if (!normalize.observations) normalize.observations = any_numbers;
  if (!*normalize.observations) return;
  ForEachLeaf(tree, [&, next = raw.begin()](Json& leaf) mutable {
    if (*next++) leaf["raw"] = true;
  });
}

// Whether the policy's -1 and 1 stand for these bounds.
bool Scales(const Config& config, float low, float high) {
  if (high - low > kLargestRange) return false;
  if (config.learn.scale_actions) return *config.learn.scale_actions;
  const float nearest = std::abs(std::clamp(0.0F, low, high));
  if (low == -high ? high >= kNoBound : high - low > kWidestRange && nearest <= kLargestDraw)
    return false;
  if (low == -high ? high < kNoBound / 10 : high - low < std::max(kNoBound, 1000 * nearest))
    return true;
  config.Refuse(
      "learn.scale_actions",
      fmt::format("{} has an action with the bounds {:g} and {:g}, which may be its real range or "
                  "only stand for \"none\"; set learn.scale_actions=true if good actions can lie "
                  "anywhere between them, or false if those are of about size 1",
                  TitleOf(config.env), low, high));
}

// An action that is not scaled starts near zero.
void RequireWithinReach(const Config& config, float low, float high) {
  if (std::abs(std::clamp(0.0F, low, high)) <= kLargestDraw) return;
  config.Refuse(
      "env", fmt::format("{} has an action with the bounds {:g} and {:g}, so a new policy's draws "
                         "would all be clipped; give the action the range in which good ones lie",
                         TitleOf(config.env), low, high));
}

void ResolveBounds(const Config& config, const Space& own, Json& tree, Notes& notes) {
  bool any_unscaled = false;
  ForEachLeaf(tree, [&, leaf = own.leaves().begin()](Json& node) mutable {
    std::vector<bool> scaled = leaf->scaled;
    for (size_t i = 0; i < scaled.size(); ++i) {
      scaled[i] = Scales(config, leaf->low[i], leaf->high[i]);
      if (!scaled[i]) RequireWithinReach(config, leaf->low[i], leaf->high[i]);
      any_unscaled |= !scaled[i] && leaf->scaled[i];
    }
    if (scaled != leaf++->scaled) node["scaled"] = scaled;
  });
  if (any_unscaled && !config.learn.scale_actions) {
    notes.emplace_back(
        "learn.scale_actions: auto takes the action's very wide bounds to mean none, so actions "
        "start at about size 1; true would spread them over the bounds");
  }
}

void MatchSavedInterface(const Config& config, const TrainedInterface& saved,
                         const EnvironmentKind& environment, Json& observations, Json& actions) {
  const Json& description = saved.description;
  try {
    observations =
        MatchSpace(description["observation_space"], observations, config, "observation");
    actions = MatchSpace(description.value("action_space", Json()), actions, config, "action");
  } catch (const UsageError& error) {
    config.Refuse(
        saved.key,
        fmt::format("{} {}; {}", saved.file, error.what(),
                    saved.own() ? "give the environment the spaces that it had"
                                : "to start from its tensors all the same, save them without "
                                  "the file's metadata"));
  }
  if (!environment.has_masks) return;
  std::vector<int> order = Space(actions.dump(), environment.actions).order();
  std::erase_if(order,
                [&](int column) { return environment.actions.leaves()[column].sizes.empty(); });
  if (!std::ranges::is_sorted(order)) {
    config.Refuse(saved.key, saved.file +
                                 " was trained with the keys of its action in another order, "
                                 "which the mask's flags follow; list them as they were");
  }
  // Weights that were trained without keeping to the mask have it among their inputs.
  if (description.value("masks", false) || !observations.contains("parts")) return;
  for (Json& part : observations["parts"]) {
    if (part.contains("mask")) part["shown"] = true;
  }
}

}  // namespace

void ResolveSpaces(Config& config, EnvironmentKind& environment, Notes& notes) {
  const std::optional<TrainedInterface> saved = ReadTrainedInterface(config);
  Json observations = Json::parse(environment.observations.json());
  if (environment.built_in) observations["unit"] = true;
  const Space own(observations.dump());
  Json actions = Json::parse(environment.actions.json());
  if (!saved || saved->description.is_null()) {
    FindImages(observations);
    ResolveBounds(config, environment.actions, actions, notes);
  } else if (saved->description.contains("observation_space")) {
    MatchSavedInterface(config, *saved, environment, observations, actions);
  }
  ResolveNormalizer(config, saved, own, environment.faint_images, observations);
  ForEachLeaf(observations, [&](Json& leaf) {
    leaf.erase("unit");
    // Presets have been padded to fit for as long as images have been marked.
    if (leaf["kind"] == "Box" && leaf["shape"].size() >= 2 && !leaf.contains("image"))
      config.pads_presets = false;
  });
  environment.observations = Space(observations.dump(), environment.observations);
  environment.actions = Space(actions.dump(), environment.actions);
}

}  // namespace hogpen
