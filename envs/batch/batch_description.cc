#include "envs/batch/batch_description.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>
#include <stdexcept>

#include "common/suggestion.h"

namespace hogpen {
namespace {

using Json = nlohmann::json;
using Kind = ArraySpec::Kind;

constexpr size_t kMostAgents = 4096;
constexpr int kMostPictureSide = 4096;
constexpr double kMostValues = 1 << 24;
constexpr double kMostActions = 65'536;

void Require(bool holds, const std::string& subject, const std::string& need) {
  if (!holds) throw std::invalid_argument(subject + " must have " + need);
}

// The model's inputs or outputs that it takes.
double SizeOf(const ArraySpec& array) {
  if (array.kind == Kind::kDiscrete)
    return std::accumulate(array.sizes.begin(), array.sizes.end(), 0.0);
  return std::accumulate(array.shape.begin(), array.shape.end(), 1.0, std::multiplies());
}

Json Bounds(const std::vector<float>& given, float otherwise, const ArraySpec& array) {
  // The library writes an infinity as null.
  return given.empty() ? std::vector(static_cast<size_t>(SizeOf(array)), otherwise) : given;
}

Json Node(const ArraySpec& array, bool acts, const std::string& subject) {
  const auto positive = [](int64_t size) { return size > 0; };
  Json node = {{"shape", array.shape}, {"dtype", "int64"}};
  if (array.kind == Kind::kDiscrete) {
    Require(!array.sizes.empty() && std::ranges::all_of(array.sizes, positive), subject,
            "sizes of 1 or more");
    const bool one = array.sizes.size() == 1;
    node.update({{"kind", one ? "Discrete" : "MultiDiscrete"},
                 {"shape", one ? Json::array() : Json::array({array.sizes.size()})},
                 {"sizes", array.sizes},
                 {"starts", std::vector<int>(array.sizes.size())}});
  } else {
    Require(!array.shape.empty() && array.shape.size() <= 4 &&
                std::ranges::all_of(array.shape, positive),
            subject, "a shape of 1 to 4 sizes, each 1 or more");
    const bool bytes = array.kind == Kind::kBytes;
    Require(!(acts && bytes), subject, "floats or discrete values, and not bytes");
    node["kind"] = array.kind == Kind::kFlags ? "MultiBinary" : "Box";
    if (array.kind != Kind::kFlags)
      node.update({{"dtype", bytes ? "uint8" : "float32"}, {"bytes", bytes}});
  }
  if (!acts) {
    Require(std::isnormal(array.scale) && array.scale > 0, subject, "a positive scale");
    node["scale"] = array.scale;
    if (array.critic_only) node["critic_only"] = true;
  } else if (array.kind == Kind::kFloats) {
    const auto size = static_cast<size_t>(SizeOf(array));
    Require(
        (array.low.empty() && array.high.empty()) ||
            (array.low.size() == size && std::ranges::equal(array.low, array.high, std::less())),
        subject, "no bounds, or for each value a low below a high");
    node.update({{"low", Bounds(array.low, -1, array)}, {"high", Bounds(array.high, 1, array)}});
  }
  return node;
}

Json Tree(const std::vector<ArraySpec>& arrays, bool acts) {
  const std::string what = acts ? "its action" : "its observation";
  const double most = acts ? kMostActions : kMostValues;
  double size = 0;
  for (const ArraySpec& array : arrays) size += std::abs(SizeOf(array));
  Require(!arrays.empty() && size <= most, what, fmt::format("1 to {} values", most));
  Json tree = {{"kind", "Dict"}, {"keys", Json::array()}, {"parts", Json::array()}};
  for (const ArraySpec& array : arrays) {
    if (arrays.size() == 1 && array.name.empty()) return Node(array, acts, what);
    Require(!array.name.empty() && std::ranges::count(arrays, array.name, &ArraySpec::name) == 1,
            what, "a name of its own for each of its arrays");
    tree["keys"].push_back(array.name);
    tree["parts"].push_back(Node(array, acts, what + " " + Quoted(array.name)));
  }
  return tree;
}

}  // namespace

std::string DescribeBatch(const BatchSpec& spec) {
  const std::set<std::string> names(spec.agents.begin(), spec.agents.end());
  Require(names.size() == spec.agents.size() && names.size() <= kMostAgents && !names.contains(""),
          "its agents", fmt::format("names of their own, {} at most", kMostAgents));
  Require(!spec.masks ||
              std::ranges::any_of(
                  spec.actions, [](const ArraySpec& array) { return array.kind != Kind::kFloats; }),
          "its masks", "a discrete action");
  const auto [least, most] = std::minmax(spec.picture_width, spec.picture_height);
  Require((least == 0 && most == 0) || (least > 0 && most <= kMostPictureSide), "its pictures",
          fmt::format("a width and a height of 1 to {}", kMostPictureSide));
  Require(spec.steps_per_second >= 0.1 && spec.steps_per_second <= 1e6, "its recordings",
          "a steps_per_second of 0.1 to 1e6");
  Require(std::ranges::is_sorted(spec.observations, {}, &ArraySpec::critic_only) &&
              (spec.observations.empty() || !spec.observations.front().critic_only),
          "its observations",
          "an array that the policy sees, and all such before any that is critic_only");
  return Json{{"observations", Tree(spec.observations, /*acts=*/false)},
              {"actions", Tree(spec.actions, /*acts=*/true)},
              {"agents", spec.agents},
              {"masks", spec.masks},
              {"takes_turns", spec.takes_turns},
              {"picture", {spec.picture_width, spec.picture_height}},
              {"steps_per_second", spec.steps_per_second}}
      .dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace hogpen
