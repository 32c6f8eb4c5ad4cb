#include "envs/source/header_kind.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>
#include <vector>

#include "envs/batch/batch_description.h"
#include "envs/batch/batch_vector.h"
#include "envs/native/native_environment.h"
#include "envs/native/native_vector.h"

namespace hogpen {
namespace {

using nlohmann::json;

static_assert(static_cast<int>(ArraySpec::Kind::kFlags) == SpacePart::kFlags);

// Of any list that is made from a part. DescribeBatch has the real limits.
constexpr int64_t kMostEntries = 1 << 20;

std::vector<ArraySpec> ArraysOf(const ConstantList<SpacePart>& parts, bool acts) {
  std::vector<ArraySpec> arrays;
  for (const SpacePart& part : parts) {
    ArraySpec& array =
        arrays.emplace_back(ArraySpec{.name = part.name,
                                      .kind = static_cast<ArraySpec::Kind>(part.kind),
                                      .shape = {part.shape.begin(), part.shape.end()},
                                      .scale = part.kind == SpacePart::kPixels ? 1.0F / 255 : 1,
                                      .critic_only = part.critic_only});
    while (array.shape.size() > 1 && array.shape.back() == 0) array.shape.pop_back();
    int64_t entries = 1;
    for (const int64_t size : array.shape)
      entries = std::clamp<int64_t>(entries * size, 0, kMostEntries);
    if (part.kind == SpacePart::kDiscrete) array.sizes.assign(entries, part.size);
    if (part.kind != SpacePart::kFloats || !acts) continue;
    array.low.assign(entries, part.low);
    array.high.assign(entries, part.high);
  }
  return arrays;
}

Painter PainterOf(const HeaderFacts& facts) {
  if (facts.picture[0] == 0) return nullptr;
  return [facts](std::span<const std::byte> state) {
    const auto [width, height] = facts.picture;
    Picture picture{width, height, std::vector<uint8_t>(size_t{3} * width * height)};
    Canvas canvas{width, height, picture.rgb.data()};
    facts.functions.draw(state.data(), canvas);
    return picture;
  };
}

}  // namespace

std::string DescribeHeader(const HeaderFacts& facts) {
  const std::set<std::string> names(facts.info.begin(), facts.info.end());
  if (std::ssize(names) != facts.info.count || facts.info.count > InfoNumber::kMost ||
      names.contains("")) {
    throw std::invalid_argument(
        fmt::format("its kInfoNames must have names of their own, {} at most", InfoNumber::kMost));
  }
  json described = json::parse(DescribeBatch({.observations = ArraysOf(facts.observation, false),
                                              .actions = ArraysOf(facts.action, true),
                                              .agents = {facts.agents.begin(), facts.agents.end()},
                                              .masks = facts.masks,
                                              .takes_turns = facts.takes_turns,
                                              .picture_width = facts.picture[0],
                                              .picture_height = facts.picture[1],
                                              .steps_per_second = facts.steps_per_second}));
  described["info"] = std::vector<std::string>(facts.info.begin(), facts.info.end());
  described["state_bytes"] = facts.state_bytes;
  described["solved_at"] = facts.has_goal ? json(facts.solved_at) : json();
  return described.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
}

EnvironmentKind HeaderKind(const std::string& description, std::function<HeaderFacts()> find,
                           KernelSource device_source, bool identifies) {
  const json described = json::parse(description);
  auto [kind, identity] = SpacesOfBatch(description, identifies);
  kind.sits_out = kind.takes_turns;
  if (const json& goal = described["solved_at"]; goal.is_number()) kind.solved_at = goal;
  kind.native = std::make_shared<NativeEnvironment>(
      NativeEnvironment{.state_bytes = described["state_bytes"],
                        .info = described["info"],
                        .identity = identity,
                        .device_source = std::move(device_source),
                        .host_only = kind.takes_turns ? "their agents take turns" : ""});
  kind.make = [spaces = kind, find = std::move(find)](const VectorSpec& spec) {
    const HeaderFacts facts = find();
    return MakeNativeVector(spaces, spec, facts.functions, PainterOf(facts));
  };
  return kind;
}

}  // namespace hogpen
